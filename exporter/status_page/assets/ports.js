import { element, portName, viewLink, viewOf } from "./dom.js";
import { sentences } from "./findings.js";
import { bitRate, capitalised, percent } from "./format.js";

/**
 * @param {HTMLElement} target
 * @param {number} share
 */
function withLoad(target, share) {
  target.style.setProperty("--load", Math.min(share, 1).toFixed(2));
  return target;
}

/**
 * @param {Port} port
 * @param {string} label
 */
function portCell(port, label) {
  const { end, far_end: far, utilization } = port;
  const cell = viewLink(viewOf(end), label);
  cell.className = `port ${port.health}${(utilization ?? 0) > 0.5 ? " busy" : ""}`;
  cell.title = [
    `${capitalised(portName(end))}${far ? ` to ${far.name || far.guid} ${portName(far)}` : ""}`,
    ...(utilization === null ? [] : [`${percent(utilization)} of ${port.width} ${port.speed}`]),
    ...sentences(port),
  ].join("\n");
  return withLoad(cell, utilization ?? 0);
}

/**
 * Odd ports above even ones, as on the front of most switches.
 * @param {FabricNode} node
 * @param {boolean} large
 */
export function faceplate(node, large = false) {
  const ports = new Map(node.ports.map((port) => [port.end.port, port]));
  const cells = Array.from({ length: Math.max(node.port_count, ...ports.keys()) }, (_, index) => {
    const port = ports.get(index + 1);
    const label = large ? String(index + 1) : "";
    // A port that is down and no problem has lost its cable to another port.
    const cabled = port && (port.state !== "down" || port.health !== "ok");
    const cell = cabled ? portCell(port, label) : element("span.port.uncabled", label);
    // Hundreds of small cells would bury the keyboard's way to the next switch.
    if (cabled && !large) cell.tabIndex = -1;
    return cell;
  });
  return element(large ? "div.faceplate.large" : "div.faceplate", ...cells);
}

export function legend() {
  const keys = { scale: "idle to full", warning: "problem", down: "down", uncabled: "no cable" };
  const parts = Object.entries(keys).flatMap(([key, text]) => [element(`span.port.${key}`), text]);
  return element("span.legend", ...parts);
}

/**
 * Three cells: the share of the link's rate, then what this end sends and receives.
 * @param {Port} port
 */
export function loadCells({ utilization, ...port }) {
  if (port.transmit_bytes_per_second === null) return ["", "", ""];
  const share =
    utilization === null ? [] : [withLoad(element("span.bar"), utilization), percent(utilization)];
  return [
    element("span.figure", ...share),
    element("span.figure", bitRate(port.transmit_bytes_per_second)),
    element("span.figure", bitRate(port.receive_bytes_per_second)),
  ];
}

/** @param {Port} port */
export const linkRate = ({ state, width, speed }) =>
  state === "active" ? `${width} ${speed}`.replaceAll("unknown", "").trim() || state : state;
