import { type Page, variable } from "../frame.js";
import { graph, list } from "../panels.js";
import { errorLines, FABRIC, rate } from "../queries.js";

const HOST = `${FABRIC}, instance="$host"`;
const PORT = "{{device}}/{{port}}";

function perSecond(name: string, by = "device, port"): string {
  return rate(by, `infiniband_host_${name}`, HOST);
}

export const hosts: Page = {
  name: "hosts",
  title: "Host adapters",
  description: "What one host's drivers report through sysfs.",
  variables: [
    variable("host", "Host", `label_values(infiniband_host_port_up{${FABRIC}}, instance)`),
  ],
  panels: [
    list({
      title: "Ports",
      description: "The far end is known for ports that a poller sees.",
      width: 16,
      columns: [
        "device",
        "port",
        "state",
        "physical_state",
        "link_layer",
        "remote_node_name",
        "remote_port",
        "remote_guid",
      ],
      // The far end may be on another fabric than the one that the agent is listed under.
      expr: `infiniband_host_port_info{${HOST}}
        * on (device, port) group_left (remote_guid, remote_node_name, remote_port)
        host_port:infiniband_peer:info{instance="$host"}
        or on (device, port) infiniband_host_port_info{${HOST}}`,
    }),
    list({
      title: "Adapters",
      description: "Boards and their firmware.",
      width: 8,
      columns: ["device", "board_id", "firmware"],
      expr: `infiniband_host_device_info{${HOST}}`,
    }),
    list({
      title: "Faults",
      description: "The host's own verdict on its ports. A sound port has no row.",
      width: 24,
      height: 4,
      columns: ["device", "port", "faults", "action"],
      expr: `infiniband_host_port_verdict{${HOST}}`,
    }),
    graph({
      title: "Sent",
      description: "By port.",
      unit: "Bps",
      lines: { [PORT]: perSecond("port_transmit_bytes") },
    }),
    graph({
      title: "Received",
      description: "By port.",
      unit: "Bps",
      lines: { [PORT]: perSecond("port_receive_bytes") },
    }),
    graph({
      title: "Port errors a minute",
      description: "The port counters that moved.",
      lines: errorLines("infiniband_host_port_", "device, port", HOST, `${PORT} `),
    }),
    graph({
      title: "Driver events",
      description: "The files of hw_counters and diag_counters that moved. Not all are errors.",
      unit: "ops",
      lines: {
        [`${PORT} {{counter}}`]: `${perSecond("hw_events", "device, port, counter")} > 0`,
        "{{device}} {{counter}}": `${perSecond("diag_events", "device, counter")} > 0`,
      },
    }),
    list({
      title: "Adapters with the most transport errors",
      description: "Timeouts, sequence errors and receiver-not-ready answers, on all hosts.",
      width: 24,
      columns: ["instance", "device"],
      values: [
        {
          title: "Errors",
          unit: "ops",
          expr: `topk(20, sum by (instance, device) (
            host_port:infiniband_transport_errors:rate5m{${FABRIC}}))`,
        },
      ],
    }),
  ],
};
