import { anyNodePicker, type Page, variable } from "../frame.js";
import { graph, list, type Panel } from "../panels.js";
import { errorLines, FABRIC, rate, WAIT_IS_AN_ESTIMATE, waitShare } from "../queries.js";

const NEAR = `${FABRIC}, guid="$node", port="$port"`;
const FAR = `${FABRIC}, remote_guid="$node", remote_port="$port"`;

function panelsOf(side: string, end: string): Panel[] {
  const perSecond = (name: string, by = "guid") => rate(by, `infiniband_port_${name}`, end);
  return [
    list({
      title: side,
      description: "The port whose counters this column shows.",
      height: 4,
      columns: ["node_name", "port", "width", "speed", "guid"],
      expr: `group by (node_name, port, width, speed, guid) (infiniband_port_info{${end}})`,
    }),
    graph({
      title: `${side}: errors a minute`,
      description: "Counters that moved. Physical errors count at the end that receives.",
      lines: errorLines("infiniband_port_", "guid", end),
    }),
    graph({
      title: `${side}: traffic`,
      description: "The link's rate falls when it trains lower, and is missing while it is down.",
      unit: "Bps",
      lines: {
        sent: perSecond("transmit_bytes"),
        received: perSecond("receive_bytes"),
        "link rate": `max(infiniband_port_rate_bytes_per_second{${end}})`,
      },
    }),
    graph({
      title: `${side}: packets`,
      description: "Unicast and multicast together.",
      unit: "pps",
      lines: { sent: perSecond("transmit_packets"), received: perSecond("receive_packets") },
    }),
    graph({
      title: `${side}: waiting to send`,
      description: `Capacity lost for lack of credits. ${WAIT_IS_AN_ESTIMATE}`,
      unit: "percentunit",
      lines: { waiting: waitShare(end) },
    }),
    graph({
      title: `${side}: causes a minute`,
      description: "From the details collector, which reads them once a port has had errors.",
      lines: {
        "received: {{cause}}": `60 * ${perSecond("receive_error_details", "cause")} > 0`,
        "discarded: {{cause}}": `60 * ${perSecond("transmit_discard_details", "cause")} > 0`,
      },
    }),
    graph({
      title: `${side}: state`,
      description: "1 while the link is Active, and while a full register is losing counts.",
      lines: {
        up: `max(infiniband_port_up{${end}})`,
        "{{counter}} is full": `max by (counter) (infiniband_port_register_saturated{${end}})`,
      },
    }),
  ];
}

const far = panelsOf("Far end", FAR);

export const link: Page = {
  name: "link",
  title: "Link",
  description: "Both ends of one cable, side by side.",
  variables: [
    anyNodePicker(),
    variable("port", "Port", `label_values(infiniband_port_up{${FABRIC}, guid="$node"}, port)`),
  ],
  panels: [
    list({
      title: "Verdict",
      description: "The link's faults, worst first. A sound link has no row.",
      width: 24,
      height: 4,
      columns: ["faults", "action"],
      expr: `link:infiniband_verdict:info{${NEAR}} or link:infiniband_verdict:info{${FAR}}`,
    }),
    ...panelsOf("Near end", NEAR).flatMap((near, row) => [near, ...far.slice(row, row + 1)]),
  ],
};
