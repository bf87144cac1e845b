import { element } from "./dom.js";
import { clock, count } from "./format.js";

/** @param {number} share */
const finePercent = (share) => `${Number((share * 100).toFixed(1))}%`;

/** @type {{field: keyof ChartPoint, title: string, text: (value: number) => string}[]} */
const CHARTS = [
  { field: "errors", title: "Errors", text: count },
  { field: "load", title: "Load sent", text: finePercent },
  { field: "waiting", title: "Lost to waiting", text: finePercent },
];

/**
 * Bars, oldest first. Shares run to 100%, and errors to the most that either end had.
 * @param {ChartPoint[]} points One end's.
 * @param {number} mostErrors
 */
export function charts(points, mostErrors) {
  const [first, last] = [points.at(0), points.at(-1)];
  if (!first || !last) return [element("p.muted", "Charts appear after a few sweeps.")];
  const drawn = CHARTS.map(({ field, title, text }) => {
    /** @param {number | null} value */
    const shown = (value) => (value === null ? "unknown" : text(value));
    const top = field === "errors" ? Math.max(1, mostErrors) : 1;
    const bars = points.map((point) => {
      const value = point[field];
      const bar = element(value ? "span.some" : value === null ? "span.unknown" : "span");
      bar.style.setProperty("--height", ((value ?? 0) / top).toFixed(3));
      bar.title = `${clock(point.after)} to ${clock(point.before)}: ${shown(value)}`;
      return bar;
    });
    const values = points.flatMap((point) => point[field] ?? []);
    const summary = values.length
      ? `latest ${shown(last[field])}, most ${text(Math.max(...values))}`
      : "unknown";
    const caption = element("p", title, element("span.muted", summary));
    return element(`div.chart.${field}`, caption, element("div.bars", ...bars));
  });
  const axis = [first.after, last.before].map((time) => element("span", clock(time)));
  return [...drawn, element("p.axis.muted", ...axis)];
}
