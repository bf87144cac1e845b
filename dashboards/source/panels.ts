// The kinds of panel that the dashboards are made of.

import * as common from "@grafana/grafana-foundation-sdk/common";
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import * as nodegraph from "@grafana/grafana-foundation-sdk/nodegraph";
import * as prometheus from "@grafana/grafana-foundation-sdk/prometheus";
import * as stat from "@grafana/grafana-foundation-sdk/stat";
import * as table from "@grafana/grafana-foundation-sdk/table";
import * as timeseries from "@grafana/grafana-foundation-sdk/timeseries";

import { type Column, heading, linkFrom } from "./columns.js";

export const DATASOURCE = { type: "prometheus", uid: "${datasource}" };

// With any other unit, Grafana reads a GUID as a number.
const AS_TEXT = { id: "unit", value: "string" };

export type Unit =
  | "Bps"
  | "bytes"
  | "celsius"
  | "ops"
  | "percentunit"
  | "pps"
  | "rotrpm"
  | "s"
  | "sci"
  | "short"
  | "watt";

export type Panel =
  nodegraph.PanelBuilder | stat.PanelBuilder | table.PanelBuilder | timeseries.PanelBuilder;

interface Common {
  title: string;
  description: string;
  unit?: Unit;
  /** Of 24 columns. */
  width?: number;
}

function frame<P extends Panel>(panel: P, spec: Common, width: number, height: number): P {
  panel
    .title(spec.title)
    .description(spec.description)
    .datasource(DATASOURCE)
    .unit(spec.unit ?? "short")
    // The minimum step. Grafana knows the scrape interval but not the sweep's.
    .interval("1m")
    .span(spec.width ?? width)
    .height(height);
  return panel;
}

function refId(index: number): string {
  return String.fromCharCode("A".charCodeAt(0) + index);
}

function query(id: string, expr: string): prometheus.DataqueryBuilder {
  return new prometheus.DataqueryBuilder().refId(id).expr(expr.replace(/\s+/g, " ").trim());
}

function rowsOf(id: string, expr: string): prometheus.DataqueryBuilder {
  return query(id, expr).instant().format(prometheus.PromQueryFormat.Table);
}

/** One number. With `healthy`, it is green at that value and red at any other. */
export function number(spec: Common & { expr: string; healthy?: number }): Panel {
  const steps =
    spec.healthy === undefined
      ? [{ value: null, color: "text" }]
      : [
          { value: null, color: "red" },
          { value: spec.healthy, color: "green" },
          { value: spec.healthy + 1, color: "red" },
        ];
  return frame(new stat.PanelBuilder(), spec, 4, 4)
    .withTarget(query("A", spec.expr).instant())
    .graphMode(common.BigValueGraphMode.None)
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(["lastNotNull"]))
    .thresholds(
      new dashboard.ThresholdsConfigBuilder().mode(dashboard.ThresholdsMode.Absolute).steps(steps),
    );
}

/** Lines over time. `lines` maps a legend to its query. */
export function graph(spec: Common & { lines: Record<string, string>; bars?: boolean }): Panel {
  const panel = frame(new timeseries.PanelBuilder(), spec, 12, 8)
    .min(0)
    .drawStyle(spec.bars ? common.GraphDrawStyle.Bars : common.GraphDrawStyle.Line)
    .fillOpacity(spec.bars ? 80 : 0)
    .legend(
      new common.VizLegendOptionsBuilder()
        .showLegend(true)
        .displayMode(common.LegendDisplayMode.List)
        .placement(common.LegendPlacement.Bottom),
    );
  Object.entries(spec.lines).forEach(([legend, expr], index) => {
    panel.withTarget(query(refId(index), expr).range().legendFormat(legend));
  });
  return panel;
}

interface Value {
  title: string;
  expr: string;
  unit?: Unit;
}

interface ListSpec extends Common {
  columns: Column[];
  /** Rows that have labels and no value. */
  expr?: string;
  /** Further columns, joined to the rows by the labels that the queries share. */
  values?: Value[];
  height?: number;
}

/** A table of the present. With only values, the first one sorts it, largest first. */
export function list(spec: ListSpec): Panel {
  const panel = frame(new table.PanelBuilder(), spec, 12, spec.height ?? 8).filterable(true);
  const values = spec.values ?? [];
  const queries = [...values.map((value) => value.expr), ...(spec.expr ? [spec.expr] : [])];
  queries.forEach((expr, index) => panel.withTarget(rowsOf(refId(index), expr)));

  const fields: string[] = [...spec.columns];
  for (const column of spec.columns) {
    const link = linkFrom(column, spec.columns);
    panel.overrideByName(column, [
      { id: "displayName", value: heading(column) },
      AS_TEXT,
      ...(link ? [{ id: "links", value: [link] }] : []),
    ]);
  }
  values.forEach((value, index) => {
    const field = queries.length > 1 ? `Value #${refId(index)}` : "Value";
    fields.push(field);
    panel.overrideByName(field, [
      { id: "displayName", value: value.title },
      { id: "unit", value: value.unit ?? "short" },
    ]);
  });
  if (values[0] && !spec.expr) {
    panel.sortBy([
      new common.TableSortByFieldStateBuilder().displayName(values[0].title).desc(true),
    ]);
  }
  const indexByName = Object.fromEntries(fields.map((field, index) => [field, index]));
  return panel.transformations([
    { id: "merge", options: {} },
    { id: "filterFieldsByName", options: { include: { names: fields } } },
    { id: "organize", options: { indexByName } },
  ]);
}

/** Grafana's node graph, which finds its two frames by their refIds and its fields by name. */
export function map(spec: Common & { nodes: string; edges: string; link: string }): Panel {
  return frame(new nodegraph.PanelBuilder(), spec, 24, 18)
    .withTarget(rowsOf("nodes", spec.nodes))
    .withTarget(rowsOf("edges", spec.edges))
    .overrideByQuery("nodes", [{ id: "links", value: [{ title: "Open", url: spec.link }] }])
    .overrideByName("id", [AS_TEXT])
    .overrideByName("mainstat", [{ id: "unit", value: "links" }])
    .transformations([
      // Renaming the value would change only its display name, which this panel ignores.
      {
        id: "calculateField",
        options: {
          mode: "reduceRow",
          reduce: { reducer: "sum" },
          timeSeries: false,
          alias: "mainstat",
        },
      },
    ]);
}
