import { offsetIn } from "./address.js";
import { ask, Refusal } from "./api.js";
import { card, element, endLink, nodeName, pager, table, viewLink, viewOf } from "./dom.js";
import { recentEventsCard } from "./events.js";
import { faultName, problemTable } from "./findings.js";
import { errorCount, withPrefix } from "./format.js";
import { faceplate, legend, linkRate, loadCells } from "./ports.js";

const PAGE_SIZE = 24;

/**
 * One page of nodes, and the links to the pages around it.
 * @param {Record<string, string>} filter
 */
async function pageOfNodes(filter) {
  const query = { ...filter, offset: String(offsetIn("offset")), limit: String(PAGE_SIZE) };
  const { count: all, nodes } = await ask("nodes", query);
  return { nodes, turns: pager("offset", { size: PAGE_SIZE, shown: nodes.length, all }) };
}

/** @param {FabricNode} node */
const nodeLink = (node) => viewLink({ node: node.guid }, nodeName(node));

/**
 * The faults of its links, by name.
 * @param {FabricNode} node
 */
function condition(node) {
  if (!node.reachable) return element("span.down", "unreachable");
  const kinds = node.ports.flatMap(({ findings, health }) =>
    health === "down" && findings.length === 0 ? ["down"] : findings.map(({ kind }) => kind),
  );
  if (kinds.length === 0) return element("span.muted", "healthy");
  return element(`span.${node.health}`, [...new Set(kinds)].map(faultName).join(", "));
}

/** @type {(node: FabricNode, port: Port) => HTMLElement} */
const portCondition = (node, port) => condition({ ...node, health: port.health, ports: [port] });

export async function switchesCard() {
  const { nodes, turns } = await pageOfNodes({ type: "switch" });
  const pictures = nodes.map((node) =>
    element("div", element("p", nodeLink(node), condition(node)), faceplate(node)),
  );
  const body = nodes.length ? element("div.switches", ...pictures) : element("p.empty", "None.");
  return card(".switch-list", "Switches", legend(), body, turns);
}

/**
 * One row for a whole node, or one for each of its ports that matched.
 * @param {FabricNode} node
 */
function matchRows(node) {
  const [only] = node.ports.length === 1 ? node.ports : [];
  if (node.all_ports) {
    const cabled = only ? endLink(only.far_end) : `${node.ports.length} ports`;
    return [[nodeLink(node), condition(node), cabled, node.type, node.guid]];
  }
  return node.ports.map((port) => [
    endLink(port.end),
    portCondition(node, port),
    endLink(port.far_end),
    node.type,
    node.guid,
  ]);
}

/** @param {string} search */
export async function searchView(search) {
  const { nodes, turns } = await pageOfNodes({ search });
  const headings = ["Name", "Health", "Cabled to", "Type", "GUID"];
  const body = table(headings, nodes.flatMap(matchRows), "Nothing matches.");
  return [card(".matches", "Matches", "", body, turns)];
}

/** @param {Record<string, number>} totals */
export function errorTotals(totals) {
  const errors = Object.entries(totals).filter(
    ([name, total]) => total > 0 && !/bytes|packets|ticks|^fec_|\//.test(name),
  );
  return element("div", ...errors.map(([name, total]) => element("p", errorCount(total, name))));
}

/** @param {Record<string, number>} totals */
function trafficTotals({ transmit_bytes: sent, receive_bytes: received }) {
  if (sent === undefined || received === undefined) return "";
  return element("span.figure", `${withPrefix(sent, "B")} / ${withPrefix(received, "B")}`);
}

/** @param {FabricNode} node */
async function portsCard(node) {
  const [tallied] = node.ports.length ? (await ask("totals", { node: node.guid })).nodes : [];
  const totals = new Map(tallied?.ports.map((port) => [port.port, port.totals]));
  const rows = node.ports.map((port) => {
    const { port: number, panel } = port.end;
    return [
      viewLink(viewOf(port.end), element("b.figure", `${number}${panel ? ` (${panel})` : ""}`)),
      endLink(port.far_end),
      port.health === "ok" ? "" : portCondition(node, port),
      element("span.figure", linkRate(port)),
      ...loadCells(port),
      trafficTotals(totals.get(number) ?? {}),
      errorTotals(totals.get(number) ?? {}),
    ];
  });
  const headings = ["Port", "Cabled to", "Problem", "Link", "Load", "Sends", "Receives"];
  const body = table([...headings, "Sent / received", "Error totals"], rows, "No cables.");
  return card(".ports", "Ports", "", body);
}

/** @param {string} search A GUID, or anything else that the search takes. */
export async function nodeView(search) {
  const { count: all, nodes } = await ask("nodes", { search });
  const [node] = nodes;
  if (!node) throw new Refusal(`the fabric has no node “${search}”`);
  if (all > 1 || !node.all_ports) return searchView(search);

  const described = node.description === node.name ? [] : [element("bdi", node.description), " · "];
  const facts = element("span", ...described, `${node.type} · ${node.guid} · `, condition(node));
  const troubled = node.ports.filter(({ findings }) => findings.length > 0);
  const summary = [
    node.type === "switch" ? faceplate(node, true) : "",
    troubled.length > 0 ? problemTable(troubled) : "",
  ];
  return [
    card(".node", nodeName(node), facts, ...summary),
    ...(await Promise.all([portsCard(node), recentEventsCard(node.guid)])),
  ];
}
