import { BOTH_ENDS, url } from "../columns.js";
import type { Page } from "../frame.js";
import { graph, list, map, number } from "../panels.js";
import { FABRIC, mostCongested, ranking } from "../queries.js";

const FAULTS = `link:infiniband_fault:info{${FABRIC}}`;
const VERDICTS = `link:infiniband_verdict:info{${FABRIC}}`;
const ALERTS = `ALERTS{${FABRIC}, alertstate="firing", alertname=~"Infiniband.*"}`;
const THROUGHPUT = `fabric:infiniband_transmit_bytes:rate5m{${FABRIC}}`;
const SWITCHES = `infiniband_node_up{${FABRIC}, node_type="switch"}`;
const TRUNK = `${FABRIC}, node_type="switch", remote_node_type="switch"`;

function set(expr: string, label: string, from: string): string {
  return `label_join(${expr}, "${label}", "", "${from}")`;
}

function colored(expr: string, color: string): string {
  return `label_replace(${expr}, "color", "${color}", "", "")`;
}

function mapNodes(): string {
  const up = `max by (guid, node_name) (topk by (guid) (1, ${SWITCHES}))`;
  const faults = `count by (guid) (
    group by (guid, port) (link_end:infiniband_fault:bool{${FABRIC}}))`;
  const faulty = `${up} * on (guid) group_left () ${faults}`;
  const nodes = `${colored(`${up} == 0`, "red")}
    or on (guid) ${colored(faulty, "orange")} or on (guid) ${colored(`0 * ${up}`, "green")}`;
  return set(set(nodes, "id", "guid"), "title", "node_name");
}

function mapEdges(): string {
  const faulty = `count by (guid, remote_guid) (
    group by (guid, port, remote_guid) (link:infiniband_fault:info{${TRUNK}}))`;
  const pairs = `max by (guid, remote_guid) (switch_pair:infiniband_links:top1000{${FABRIC}})`;
  const edges = `${colored(faulty, "red")} or on (guid, remote_guid) ${colored(pairs, "gray")}`;
  // An edge to a node that is not drawn breaks the panel, and a shard may lack the node.
  const drawn = `(${edges}) and on (guid) ${SWITCHES}
    and on (remote_guid) ${set(SWITCHES, "remote_guid", "guid")}`;
  const identified = `label_join(${drawn}, "id", "-", "guid", "remote_guid")`;
  return set(set(identified, "source", "guid"), "target", "remote_guid");
}

export const overview: Page = {
  name: "overview",
  title: "Fabric",
  description: "Is the fabric healthy, and if not, which cable is it?",
  variables: [],
  panels: [
    number({
      title: "Alerts",
      description: "InfiniBand alerts that are firing for this fabric.",
      expr: `count(${ALERTS}) or vector(0)`,
      healthy: 0,
    }),
    number({
      title: "Faulty links",
      description: "By the exporter's verdict, which leaves out hosts that are off or rebooting.",
      expr: `count(${VERDICTS}) or vector(0)`,
      healthy: 0,
    }),
    number({
      title: "Unreachable switches",
      description: "Without those that are only cut off behind another.",
      expr: `count(group by (guid) (infiniband_switch_unreachable{${FABRIC}})) or vector(0)`,
      healthy: 0,
    }),
    number({
      title: "Master subnet managers",
      description: "There should be exactly one.",
      expr: `max(infiniband_subnet_manager_masters{${FABRIC}})`,
      healthy: 1,
    }),
    number({
      title: "Links",
      description: "Cables that are known, up or down.",
      expr: `fabric:infiniband_links:count{${FABRIC}}`,
    }),
    number({
      title: "Traffic",
      description: "Sent by all ports, so a packet counts once for each hop.",
      unit: "Bps",
      expr: THROUGHPUT,
    }),
    list({
      title: "Links with faults",
      description: "Up to 500 links. Links that an unreachable switch explains are left out.",
      width: 16,
      columns: ["faults", ...BOTH_ENDS, "host", "action", "guid"],
      expr: `topk(500, ${VERDICTS})`,
    }),
    list({
      title: "Firing alerts",
      description: "Each has an entry in docs/alerts.md.",
      width: 8,
      columns: ["alertname", "severity"],
      values: [{ title: "Count", expr: `count by (alertname, severity) (${ALERTS})` }],
    }),
    ranking({
      ranking: "errors",
      title: "Worst links",
      description: "Recent errors at the first-named end, without those of link training.",
      value: "Errors",
      unit: "short",
    }),
    graph({
      title: "Faults over time",
      description: "Links with each kind of fault.",
      lines: { "{{fault}}": `count by (fault) (${FAULTS})` },
    }),
    ranking({
      ranking: "utilization",
      title: "Busiest links",
      description: "Sent by the first-named end over 5 minutes, as a share of the link's rate.",
      value: "Load",
      unit: "percentunit",
    }),
    mostCongested(),
    graph({
      title: "Traffic over time",
      description: "Sent by all ports, averaged over 5 minutes.",
      unit: "Bps",
      lines: { sent: THROUGHPUT },
    }),
    list({
      title: "Subnet managers",
      description: "Where they run, and in which state.",
      columns: ["node_name", "port", "state", "priority", "guid"],
      expr: `group by (node_name, port, state, priority, guid) (
        infiniband_subnet_manager_info{${FABRIC}})`,
    }),
    map({
      title: "Switches",
      description:
        "A red switch is unreachable, and an orange one shows how many of its links have faults. " +
        "A red edge counts cables with faults and a gray one all cables. " +
        "At most 1,000 gray edges are drawn.",
      nodes: mapNodes(),
      edges: mapEdges(),
      link: url("switch", { switch: "id" }),
    }),
  ],
};
