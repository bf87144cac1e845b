import { anyNodePicker, type Page } from "../frame.js";
import { graph, list } from "../panels.js";
import { FABRIC, named, rate } from "../queries.js";

const NODE = `${FABRIC}, guid="$node"`;
const PORT = "{{port}} to {{remote_node_name}}";
const FIRMWARE = `group by (guid, psid, version) (infiniband_node_firmware_info{${FABRIC}})`;
const NODES_BY_VERSION = `count by (psid, version) (${FIRMWARE})`;

function ofNode(metric: string, part: string): string {
  return `max by (${part}) (infiniband_node_${metric}{${NODE}})`;
}

function ofModules(merge: "min" | "max", metric: string): string {
  return named(`${merge} by (guid, port) (infiniband_port_module_${metric}{${NODE}})`, NODE);
}

/** Between two readings both rates are 0, and the line has a gap. */
function ratio(part: string, whole: string): string {
  const of = (counter: string) => rate("guid, port", `infiniband_port_phy_${counter}`, NODE);
  return named(`${of(part)} / (${of(whole)} > 0)`, NODE);
}

/** RS-FEC counts by port, and the older FEC by lane. */
function fecBlocks(kind: "corrected" | "uncorrectable"): string {
  const byLane = rate("guid, port, lane", `infiniband_port_fec_lane_${kind}_blocks`, NODE);
  const byPort = rate("guid, port", `infiniband_port_fec_${kind}_blocks`, NODE);
  return named(`${byPort} or sum by (guid, port) (${byLane})`, NODE);
}

export const hardware: Page = {
  name: "hardware",
  title: "Hardware",
  description: "Firmware, heat, fans, supplies, cables and bit errors, from optional collectors.",
  variables: [anyNodePicker()],
  panels: [
    list({
      title: "Firmware that differs within a PSID",
      description: "In the whole fabric. Empty when all nodes of each kind run one version.",
      columns: ["psid", "version"],
      values: [
        {
          title: "Nodes",
          expr: `${NODES_BY_VERSION} and on (psid) count by (psid) (${NODES_BY_VERSION}) > 1`,
        },
      ],
    }),
    list({
      title: "This node",
      description: "From the firmware and chassis collectors.",
      columns: ["product", "part_number", "serial_number", "version", "psid", "guid"],
      expr: `group by (guid, product, part_number, serial_number) (
          infiniband_node_hardware_info{${NODE}})
        * on (guid) group_left (version, psid)
        topk by (guid) (1, infiniband_node_firmware_info{${NODE}})`,
      values: [
        { title: "Up for", unit: "s", expr: `time() - ${ofNode("boot_time_seconds", "guid")}` },
      ],
    }),
    graph({
      title: "Temperatures",
      description: "With the device's own warning limits.",
      unit: "celsius",
      width: 8,
      lines: {
        "{{sensor}}": ofNode("temperature_celsius", "sensor"),
        "{{sensor}} limit": ofNode("temperature_limit_celsius", "sensor"),
      },
    }),
    graph({
      title: "Fans",
      description: "Managed switches and directors report none.",
      unit: "rotrpm",
      width: 8,
      lines: { "fan {{fan}}": ofNode("fan_speed_rpm", "fan") },
    }),
    graph({
      title: "Power supplies",
      description: "Managed switches and directors report no watts.",
      unit: "watt",
      width: 8,
      lines: { "supply {{supply}}": ofNode("power_supply_watts", "supply") },
    }),
    list({
      title: "Cables",
      description: "What is plugged into each port.",
      columns: ["port", "kind", "vendor", "part_number", "serial_number", "guid"],
      expr: `group by (guid, port, kind, vendor, part_number, serial_number) (
        infiniband_port_cable_info{${NODE}})`,
    }),
    list({
      title: "Last drops",
      description: "Why each link last went down, and which side caused it.",
      columns: ["port", "reason", "side", "guid"],
      expr: `group by (guid, port, reason, side) (infiniband_port_last_down_info{${NODE}})`,
    }),
    graph({
      title: "Light in",
      description: "Each port's dimmest lane. 1 mW is 0 dBm.",
      unit: "watt",
      width: 8,
      lines: { [PORT]: ofModules("min", "receive_power_watts") },
    }),
    graph({
      title: "Light out",
      description: "Each port's dimmest lane. 1 mW is 0 dBm.",
      unit: "watt",
      width: 8,
      lines: { [PORT]: ofModules("min", "transmit_power_watts") },
    }),
    graph({
      title: "Module temperatures",
      description: "Passive copper has none.",
      unit: "celsius",
      width: 8,
      lines: { [PORT]: ofModules("max", "temperature_celsius") },
    }),
    graph({
      title: "Bit error rate before FEC",
      description: "Some errors are normal from HDR up. Look for a port that climbs.",
      unit: "sci",
      width: 8,
      lines: { [PORT]: ratio("corrected_bits", "received_bits") },
    }),
    graph({
      title: "Bit error rate after FEC",
      description: "Effective errors are left after FEC, and symbol errors after retransmission.",
      unit: "sci",
      width: 8,
      lines: {
        [`${PORT}: effective`]: ratio("effective_errors", "received_bits"),
        [`${PORT}: symbol`]: ratio("symbol_errors", "received_bits"),
      },
    }),
    graph({
      title: "Retransmissions",
      description: "The share of the link's bandwidth that goes into sending again.",
      unit: "percentunit",
      width: 8,
      lines: { [PORT]: ratio("resent_codewords", "sent_codewords") },
    }),
    graph({
      title: "Blocks that FEC corrected",
      description: "A second. From the fec collector.",
      lines: { [PORT]: fecBlocks("corrected") },
    }),
    graph({
      title: "Blocks beyond FEC",
      description: "A second. From the fec collector.",
      lines: { [PORT]: fecBlocks("uncorrectable") },
    }),
  ],
};
