import { offsetIn } from "./address.js";
import { ask } from "./api.js";
import { card, element, endLink, pager, table } from "./dom.js";
import { recentEventsCard } from "./events.js";
import { problemTable } from "./findings.js";
import { clock, count, counted, duration } from "./format.js";
import { switchesCard } from "./nodes.js";
import { loadCells } from "./ports.js";

const PROBLEMS_PER_PAGE = 20;

/**
 * @param {string} label
 * @param {string} value
 * @param {string} note
 * @param {Health} [health]
 */
function tile(label, value, note, health) {
  const figure = element(health ? `strong.${health}` : "strong", value);
  figure.title = value; // A long name is cut short.
  return element("div.tile", element("small", label), figure, element("small", note));
}

/** @param {Labels[]} managers */
function managerTile(managers) {
  const masters = managers.filter(({ state }) => state === "master");
  const [master] = masters;
  const standbys = managers.filter(({ state }) => state === "standby").length;
  const others = standbys ? counted(standbys, "standby") : "no standby";
  if (masters.length > 1)
    return tile("Subnet manager", `${masters.length} masters`, others, "down");
  if (!master) return tile("Subnet manager", "No master seen", others, "warning");
  return tile("Subnet manager", master.node_name || master.guid || "", `master, with ${others}`);
}

/**
 * @param {Sweep} sweep
 * @param {string} source
 */
function sweepTiles(sweep, source) {
  const failed = sweep.ports_failed ? `, ${count(sweep.ports_failed)} failed` : "";
  const read = `${counted(sweep.ports_read, "port")} read${failed}`;
  const took = `took ${duration(sweep.last_sweep_seconds)}`;
  return [
    tile("Last sweep", clock(sweep.last_sweep_time), took),
    source === "fabric"
      ? tile("Ports", count(sweep.ports), read, failed ? "warning" : undefined)
      : tile("PerfMgr's last reading", clock(sweep.last_read), counted(sweep.ports, "port")),
  ];
}

/** @param {Answers["overview"]} overview */
function fabricTiles({ counts, problem_count: problems }) {
  const switches = counted(counts.switches, "switch", "switches");
  const down = `${counted(counts.links_down, "link")} down`;
  const trouble = counts.links_down ? "down" : "warning";
  return [
    tile("Problems", count(problems), down, problems ? trouble : "ok"),
    tile("Links", count(counts.links), `${switches}, ${counted(counts.adapters, "adapter")}`),
  ];
}

/** @param {Answers["overview"]} overview */
function problemsCard({ problems, problem_count: all }) {
  const page = { size: PROBLEMS_PER_PAGE, shown: problems.length, all };
  const body = all ? problemTable(problems) : element("p.empty", "No link has a problem.");
  return card(".problems", "Links with problems", "", body, pager("problems", page));
}

/** @param {Port[]} busiest */
function busiestCard(busiest) {
  const rows = busiest.map((port) => [
    endLink(port.end),
    endLink(port.far_end),
    ...loadCells(port),
  ]);
  const headings = ["One end", "Other end", "Load", "Sends", "Receives"];
  const body = table(headings, rows, "No traffic has been measured. That takes two readings.");
  return card(".busiest.half", "Busiest links", "", body);
}

/** Buttons that take the keyboard, or a thumb, straight to a card. */
function jumps() {
  const cards = {
    problems: "Problems",
    "switch-list": "Switches",
    busiest: "Busiest links",
    events: "Events",
  };
  const buttons = Object.entries(cards).map(([name, text]) => {
    const button = element("button", text);
    button.dataset.card = name;
    return button;
  });
  return element("nav.jumps", ...buttons);
}

/**
 * @param {Sweep} sweep
 * @param {string} source
 */
export async function overviewView(sweep, source) {
  const [overview, events, switches] = await Promise.all([
    ask("overview", { offset: String(offsetIn("problems")), limit: String(PROBLEMS_PER_PAGE) }),
    recentEventsCard(""),
    switchesCard(),
  ]);
  events.classList.add("half");
  const manager = "subnet_manager" in sweep.collectors ? managerTile(overview.subnet_managers) : "";
  return [
    jumps(),
    element("div.tiles", ...fabricTiles(overview), manager, ...sweepTiles(sweep, source)),
    problemsCard(overview),
    busiestCard(overview.busiest),
    events,
    switches,
  ];
}
