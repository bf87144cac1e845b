import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";

import { BOTH_ENDS } from "../columns.js";
import { type Page, variable } from "../frame.js";
import { graph, list, type Panel } from "../panels.js";
import {
  errorsInStep,
  FABRIC,
  named,
  utilization,
  WAIT_IS_AN_ESTIMATE,
  waitShare,
} from "../queries.js";

// Counters have no host label. They are narrowed to the leaves first, which keeps queries quick.
const AT_LEAVES = `${FABRIC}, guid=~"$leaves"`;
const FACING_LEAVES = `${FABRIC}, remote_guid=~"$leaves"`;
const HOSTS = 'host=~"$hosts"';
const TRUNK = 'node_type="switch", remote_node_type="switch"';
const SENDER = "{{node_name}} port {{port}} to {{remote_node_name}}";

/** Both ends of those of the leaves' links that match. */
function bothEnds(links: string, measure: (matchers: string) => string): string {
  const at = (ends: string) => named(measure(ends), `${ends}, ${links}`);
  return `${at(AT_LEAVES)} or ${at(FACING_LEAVES)}`;
}

function panelsOf(title: string, links: string): Panel[] {
  return [
    graph({
      title: `${title}: load`,
      description: "Sent in each direction, as a share of the link's rate.",
      unit: "percentunit",
      lines: { [SENDER]: bothEnds(links, (ends) => utilization("transmit", ends)) },
    }),
    graph({
      title: `${title}: waiting`,
      description: `Capacity that the sender lost for lack of credits. ${WAIT_IS_AN_ESTIMATE}`,
      unit: "percentunit",
      lines: { [SENDER]: bothEnds(links, waitShare) },
    }),
    graph({
      title: `${title}: errors`,
      description: "Errors and drops in each step, at the port that counted them.",
      bars: true,
      lines: { "{{node_name}} port {{port}}: {{counter}}": bothEnds(links, errorsInStep) },
    }),
  ];
}

const FAULTS = [`${FABRIC}, ${HOSTS}`, `${AT_LEAVES}, ${TRUNK}`, `${FACING_LEAVES}, ${TRUNK}`].map(
  (links) => `link:infiniband_fault:info{${links}}`,
);
const LINK_AND_FAULT = "fault, guid, node_name, port, remote_node_name, remote_port";
const uplinks = panelsOf("Uplinks", TRUNK);

export const job: Page = {
  name: "job",
  title: "Job",
  description: "Was the network slow for these hosts in this time range? They need no agent.",
  variables: [
    variable("hosts", "Hosts", `label_values(infiniband_host_links{${FABRIC}}, host)`).multi(true),
    variable(
      "leaves",
      "Leaves",
      `label_values(infiniband_link_info{${FABRIC}, ${HOSTS}}, guid)`,
    )
      .multi(true)
      .includeAll(true)
      .current({ text: "All", value: "$__all" })
      .hide(dashboard.VariableHide.HideVariable),
  ],
  panels: [
    list({
      title: "Faults in this time range",
      description: "Of the hosts' links and their leaves' uplinks, including faults that are over.",
      columns: ["fault", ...BOTH_ENDS, "guid"],
      expr: `group by (${LINK_AND_FAULT}) (
        ${FAULTS.map((faults) => `last_over_time(${faults}[$__range])`).join(" or ")})`,
    }),
    graph({
      title: "Links with faults",
      description: "Links of a host that is off, or of a dead leaf, count only as down.",
      lines: {
        "{{fault}}": `count by (fault) (${FAULTS.join(" or ")})`,
        "host links down": `sum(max by (host) (
          infiniband_host_links{${FABRIC}, ${HOSTS}, state="down"}))`,
      },
    }),
    ...panelsOf("Host links", HOSTS).flatMap((own, row) => [own, ...uplinks.slice(row, row + 1)]),
  ],
};
