import { ask } from "./api.js";
import { charts } from "./charts.js";
import { card, element, nodeName, portName, table, viewLink } from "./dom.js";
import { eventText, eventTime } from "./events.js";
import { faultName } from "./findings.js";
import { bitRate, capitalised, clock, words } from "./format.js";
import { errorTotals } from "./nodes.js";
import { linkRate } from "./ports.js";

/** @param {End | null} end */
const endName = (end) =>
  end ? element("span", nodeName(end), ` ${portName(end)}`) : element("span.muted", "unknown");

/** @param {Answers["link"]} link */
function verdictCard({ end, far_end: far, health, findings, ports: [port] }) {
  const rows = findings.map(({ kind, details: { detail, since = 0, action = "" } }) => [
    element(
      `span.${health}`,
      element("b.finding", capitalised(faultName(kind))),
      detail ? `: ${detail}` : "",
    ),
    element("span.figure", clock(since)),
    action,
  ]);
  const since = port?.down_since ? ` since ${clock(port.down_since)}` : "";
  const sound = health === "down" ? `Down${since}. That is not a fault so far.` : "No faults.";
  const title = element("span", endName(end), " ↔ ", endName(far));
  const names = findings.map(({ kind }) => faultName(kind)).join(", ");
  const badge = element(`span.badge.${health}`, names || (health === "ok" ? "healthy" : "down"));
  return card(".link", title, badge, table(["Fault", "Since", "What to do"], rows, sound));
}

/** @param {number[]} lanes In watts. */
function light(lanes) {
  const each = lanes.map((watts) =>
    watts > 0 ? (10 * Math.log10(watts) + 30).toFixed(1) : "dark",
  );
  return each.length ? `${each.join(", ")} dBm` : "";
}

/**
 * @param {LinkEnd} port
 * @returns {Record<string, string>}
 */
function cableFacts({ module, serial_number: lastKnown }) {
  if (!module) return { "Serial number": lastKnown };
  const { vendor, part_number: part, kind, length, serial_number: serial = "" } = module.cable;
  const cable = [`${vendor} ${part}`.trim(), words(kind), length && `${length} m`];
  return {
    Cable: cable.filter(Boolean).join(", "),
    "Serial number": serial,
    Temperature: module.celsius.map((celsius) => `${celsius.toFixed(0)} °C`).join(", "),
    "Light in, by lane": light(module.receive_watts),
    "Light out, by lane": light(module.transmit_watts),
  };
}

/**
 * @param {LinkEnd} port
 * @param {number} mostErrors
 */
async function endCard(port, mostErrors) {
  const { end, transmit_bytes_per_second: sends } = port;
  const { nodes } = await ask("totals", { node: end.guid, port: String(end.port) });
  const errors = errorTotals(nodes[0]?.ports[0]?.totals ?? {});
  const facts = {
    Link: linkRate(port),
    LID: port.lid ? String(port.lid) : "",
    "Port GUID": Number(port.port_guid) ? port.port_guid : "",
    Sends: sends === null ? "" : bitRate(sends),
    "Error totals": errors.textContent ? errors : "none",
    ...cableFacts(port),
  };
  const list = Object.entries(facts).flatMap(([name, value]) =>
    value ? [element("dt", name), element("dd", value)] : [],
  );
  const title = element("span", viewLink({ node: end.guid }, nodeName(end)), ` ${portName(end)}`);
  const drawn = element("div.charts", ...charts(port.chart, mostErrors));
  return card(".end.half", title, "", drawn, element("dl", ...list));
}

/** @param {FabricEvent[]} events */
function historyCard(events) {
  const rows = events
    .reverse()
    .sort((one, other) => other.before - one.before)
    .map((event) => [
      eventText(event),
      eventTime(event),
      event.counter || event.detail ? endName(event.end) : "",
    ]);
  const body = table(["Event", "Time", "At"], rows, "Nothing has happened lately.");
  return card(".events", "This link's events", "a run of errors is one event", body);
}

/**
 * @param {string} node
 * @param {string} port
 */
export async function linkView(node, port) {
  const link = await ask("link", { node, port });
  const errors = link.ports.flatMap(({ chart }) => chart.map((point) => point.errors));
  const ends = await Promise.all(link.ports.map((end) => endCard(end, Math.max(0, ...errors))));
  return [verdictCard(link), ...ends, historyCard(link.events)];
}
