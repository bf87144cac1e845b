// Pieces of PromQL. Raw series are merged with max, never summed, so two pollers count once.

import { BOTH_ENDS } from "./columns.js";
import { list, type Panel, type Unit } from "./panels.js";

export const FABRIC = 'fabric="$fabric"';

/** A counter's increase a second. */
export function rate(by: string, counter: string, matchers: string): string {
  return `max by (${by}) (rate(${counter}_total{${matchers}}[$__rate_interval]))`;
}

/** A line for each error counter that moved, in errors a minute. */
export function errorLines(prefix: string, by: string, matchers: string, legend = "") {
  const counters = [
    "symbol_errors",
    "receive_errors",
    "link_error_recoveries",
    "link_downed",
    "local_link_integrity_errors",
    "excessive_buffer_overrun_errors",
    "transmit_discards",
    "receive_remote_physical_errors",
    "receive_switch_relay_errors",
    "transmit_constraint_errors",
    "receive_constraint_errors",
    "vl15_dropped",
  ];
  return Object.fromEntries(
    counters.map((name) => [legend + name, `60 * ${rate(by, prefix + name, matchers)} > 0`]),
  );
}

/** Each error counter's increase in one step of a graph, where it has any. */
export function errorsInStep(matchers: string): string {
  return `max by (guid, port, counter) (
    sum_over_time(port:infiniband_errors:increase1m{${matchers}}[$__interval]))`;
}

/** Gives series that have guid and port the names of both ends. */
export function named(expr: string, matchers: string): string {
  return `(${expr}) * on (guid, port) group_left (node_name, remote_node_name, remote_port)
    topk by (guid, port) (1, infiniband_port_info{${matchers}})`;
}

function shareOfLink(expr: string, matchers: string): string {
  return `${expr} / max by (guid, port) (infiniband_port_rate_bytes_per_second{${matchers}})`;
}

export function utilization(direction: "transmit" | "receive", matchers: string): string {
  return shareOfLink(rate("guid, port", `infiniband_port_${direction}_bytes`, matchers), matchers);
}

export const WAIT_IS_AN_ESTIMATE =
  "An estimate that takes a PortXmitWait tick as 8 bytes; the true tick depends on the device.";

export function waitShare(matchers: string): string {
  const ticks = rate("guid, port", "infiniband_port_transmit_wait_ticks", matchers);
  return shareOfLink(`8 * ${ticks}`, matchers);
}

/** One of the top-20 lists that the rules record. */
export function ranking(spec: {
  ranking: "errors" | "utilization" | "wait";
  title: string;
  description: string;
  value: string;
  unit: Unit;
  width?: number;
}): Panel {
  const expr = `port:infiniband_named_rankings:top20{${FABRIC}, ranking="${spec.ranking}"}`;
  return list({
    ...spec,
    columns: [...BOTH_ENDS, ...(spec.ranking === "errors" ? (["counter"] as const) : []), "guid"],
    values: [{ title: spec.value, unit: spec.unit, expr }],
  });
}

export function mostCongested(): Panel {
  return ranking({
    ranking: "wait",
    title: "Most congested links",
    description: `Capacity lost to waiting over 5 minutes. ${WAIT_IS_AN_ESTIMATE}`,
    value: "Waiting",
    unit: "percentunit",
  });
}
