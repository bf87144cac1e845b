// The labels that tables show, and where a click on one leads.

const HEADINGS = {
  alertname: "Alert",
  board_id: "Board",
  counter: "Counter",
  device: "Device",
  fault: "Fault",
  firmware: "Firmware",
  guid: "GUID",
  in_ports: "From ports",
  instance: "Instance",
  kind: "Kind",
  link_layer: "Link layer",
  map: "VL of SL 0 to 15",
  node_name: "Node",
  part_number: "Part",
  physical_state: "Physical state",
  port: "Port",
  priority: "Priority",
  product: "Product",
  psid: "PSID",
  reason: "Reason",
  remote_guid: "Far GUID",
  remote_node_name: "Far node",
  remote_port: "Far port",
  role: "Cleared by",
  scope: "Registers",
  serial_number: "Serial number",
  severity: "Severity",
  side: "Side",
  sls: "SLs",
  speed: "Speed",
  state: "State",
  vendor: "Vendor",
  version: "Version",
  width: "Width",
} as const;

export type Column = keyof typeof HEADINGS;

export const BOTH_ENDS: Column[] = ["node_name", "port", "remote_node_name", "remote_port"];

export type DashboardName =
  "overview" | "switch" | "link" | "hardware" | "hosts" | "qos" | "exporter";

export function uid(name: DashboardName): string {
  return `ibfabric-${name}`;
}

export function heading(column: Column): string {
  return HEADINGS[column];
}

/** Opens a dashboard with each of these variables set from a field of the clicked row. */
export function url(name: DashboardName, fields: Record<string, string>): string {
  const chosen = Object.entries(fields).map(
    ([variable, field]) => `var-${variable}=\${__data.fields.${field}}`,
  );
  const kept = ["${datasource:queryparam}", "${fabric:queryparam}", "${__url_time_range}"];
  return `/d/${uid(name)}?${[...chosen, ...kept].join("&")}`;
}

export function linkFrom(column: Column, row: Column[]): { title: string; url: string } | null {
  if (column === "port" && row.includes("guid")) {
    return { title: "Both ends of this link", url: url("link", { node: "guid", port: "port" }) };
  }
  if (column === "remote_port" && row.includes("remote_guid")) {
    const far = { node: "remote_guid", port: "remote_port" };
    return { title: "This link, from its far end", url: url("link", far) };
  }
  if (column === "instance" && row.includes("device")) {
    return { title: "This host's adapters", url: url("hosts", { host: "instance" }) };
  }
  return null;
}
