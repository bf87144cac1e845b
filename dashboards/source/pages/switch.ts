import { nodePicker, type Page } from "../frame.js";
import { graph, list } from "../panels.js";
import {
  errorsInStep,
  FABRIC,
  named,
  utilization,
  WAIT_IS_AN_ESTIMATE,
  waitShare,
} from "../queries.js";

const SWITCH = `${FABRIC}, guid="$switch"`;
const FAR_ENDS = `${FABRIC}, remote_guid="$switch"`;
const UP = `max by (guid, port) (infiniband_port_up{${SWITCH}})`;
const PORT = "{{port}} to {{remote_node_name}}";

const UPLINK_LOAD = `(${utilization("transmit", SWITCH)})
  and on (guid, port) infiniband_port_info{${SWITCH}, remote_node_type="switch"}`;

export const switchPage: Page = {
  name: "switch",
  title: "Switch",
  description: "The ports of one switch.",
  variables: [nodePicker("switch", "Switch", `${FABRIC}, node_type="switch"`)],
  panels: [
    list({
      title: "Ports",
      description: "Every port that has been cabled. A port's number leads to its link.",
      width: 24,
      height: 12,
      columns: ["port", "remote_node_name", "remote_port", "width", "speed", "guid"],
      expr: `group by (guid, port, remote_node_name, remote_port, width, speed) (
        infiniband_port_info{${SWITCH}})`,
      values: [
        { title: "Up", expr: UP },
        { title: "Sent", unit: "percentunit", expr: utilization("transmit", SWITCH) },
        { title: "Received", unit: "percentunit", expr: utilization("receive", SWITCH) },
        { title: "Waiting", unit: "percentunit", expr: waitShare(SWITCH) },
        {
          title: "Recent errors",
          expr: `sum by (guid, port) (port:infiniband_settled_errors:increase2h{
            ${SWITCH}}) or 0 * ${UP}`,
        },
      ],
    }),
    graph({
      title: "Sent",
      description: "As a share of each link's rate.",
      unit: "percentunit",
      lines: { [PORT]: named(utilization("transmit", SWITCH), SWITCH) },
    }),
    graph({
      title: "Received",
      description: "As a share of each link's rate.",
      unit: "percentunit",
      lines: { [PORT]: named(utilization("receive", SWITCH), SWITCH) },
    }),
    graph({
      title: "Load of the uplinks",
      description: "Sent on the links to other switches. On a leaf, those are its uplinks.",
      unit: "percentunit",
      lines: {
        busiest: `max(${UPLINK_LOAD})`,
        mean: `avg(${UPLINK_LOAD})`,
        idlest: `min(${UPLINK_LOAD})`,
      },
    }),
    graph({
      title: "Evenness of the uplinks",
      description: "Their mean load over the busiest one's. At 100%, all carry the same.",
      unit: "percentunit",
      lines: { evenness: `avg(${UPLINK_LOAD}) / (max(${UPLINK_LOAD}) > 0)` },
    }),
    graph({
      title: "Errors at this switch",
      description: "Errors in each step, link training included.",
      bars: true,
      lines: { [`${PORT}: {{counter}}`]: named(errorsInStep(SWITCH), SWITCH) },
    }),
    graph({
      title: "Errors at the far ends",
      description: "What this switch's neighbors counted on their links to it.",
      bars: true,
      lines: {
        "{{remote_port}} to {{node_name}}: {{counter}}": named(errorsInStep(FAR_ENDS), FAR_ENDS),
      },
    }),
    graph({
      title: "Waiting to send",
      description: `Capacity lost for lack of credits. ${WAIT_IS_AN_ESTIMATE}`,
      unit: "percentunit",
      lines: { [PORT]: named(waitShare(SWITCH), SWITCH) },
    }),
    list({
      title: "Faults",
      description: "Found at either end of this switch's links.",
      columns: ["fault", "port", "remote_node_name", "remote_port", "guid"],
      expr: named(`link_end:infiniband_fault:bool{${SWITCH}}`, SWITCH),
    }),
  ],
};
