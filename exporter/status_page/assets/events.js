import { currentView } from "./address.js";
import { ask, Refusal } from "./api.js";
import { card, element, endLink, table, viewLink } from "./dom.js";
import { capitalised, clock, count, errorCount, words } from "./format.js";

const RECENT_EVENTS = 10;

/** @type {Record<string, [text: string, tone: Health | "muted"]>} */
const KINDS = {
  link_down: ["Link went down", "down"],
  link_up: ["Link came up", "ok"],
  peer_changed: ["New peer", "warning"],
  node_silent: ["Stopped answering", "down"],
  node_answers: ["Answers again", "ok"],
  restarted: ["Restarted", "muted"],
  down_on_purpose: ["Taken down on purpose", "muted"],
  down_reason: ["Reason for the drop", "warning"],
  cable_replaced: ["Cable replaced", "ok"],
  repaired: ["Marked as repaired", "ok"],
  sl2vl_changed: ["SL2VL map changed", "warning"],
  failover: ["New master subnet manager", "warning"],
  routine: ["Routine", "muted"],
};

/** @param {FabricEvent} event */
const isDrop = ({ kind, counter }) =>
  kind === "link_down" || (kind === "errors" && counter === "link_downed");

/** @param {FabricEvent} event */
const isReason = ({ kind }) => kind === "down_reason" || kind === "down_on_purpose";

/**
 * @param {FabricEvent} event
 * @returns {[text: string, tone: Health | "muted"]}
 */
function meaning(event) {
  const { kind, counter, cause, increase = 0 } = event;
  if (isDrop(event) && increase > 1) return [`Link went down ${count(increase)} times`, "down"];
  if (isDrop(event) && kind === "errors") return ["Link flapped", "down"];
  const errors = errorCount(increase, counter) + (cause ? ` (${words(cause)})` : "");
  if (kind === "errors") return [errors, "warning"];
  if (kind === "errors_found") return [`${errors} found at the first reading`, "warning"];
  if (kind === "errors_cleared") return [`${errors} cleared from the register`, "muted"];
  return KINDS[kind] ?? [capitalised(words(kind)), "muted"];
}

/** @param {FabricEvent} event */
export function eventText(event) {
  const [text, tone] = meaning(event);
  const detail = isReason(event) ? words(event.detail) : event.detail;
  return element(`span.event.${tone}`, text, detail ? `: ${detail}` : "");
}

/** @param {FabricEvent} event */
export const eventTime = (event) => element("span.muted.figure", clock(event.before));

/**
 * A drop can be counted at both ends and seen in the topology. Reports of it become one event.
 * @param {FabricEvent[]} events Oldest first.
 */
function withEachDropOnce(events) {
  /** @param {End | null} [end] */
  const key = (end) => `${end?.guid}/${end?.port}`;
  // By link. `reports` holds who has reported the drop, and the reasons given for it.
  /** @type {Map<string, {drop: FabricEvent, reports: Set<string>}>} */
  const latestDrops = new Map();
  return events.filter((event) => {
    const link = [key(event.end), key(event.far_end)].sort().join();
    const known = latestDrops.get(link);
    if (isReason(event) && known) {
      // Both ends give it, one as "(local side)" and one as "(remote side)".
      const reason = event.detail?.replace(/ \(.*/, "") ?? "";
      const isNews = !known.reports.has(reason);
      known.reports.add(reason);
      return isNews;
    }
    if (!isDrop(event)) return true;
    const reporter = event.kind === "link_down" ? "topology" : key(event.end);
    if (!known || known.reports.has(reporter) || (event.after ?? 0) > known.drop.before) {
      latestDrops.set(link, { drop: event, reports: new Set([reporter]) });
      return true;
    }
    known.reports.add(reporter);
    known.drop.increase = Math.max(known.drop.increase ?? 0, event.increase ?? 0);
    if (event.kind === "link_down") known.drop.kind = event.kind;
    return false;
  });
}

/**
 * @param {Record<string, string>} filter
 * @param {number} most
 */
async function eventTable(filter, most = Infinity) {
  const { events } = await ask("events", filter);
  const rows = withEachDropOnce(events)
    .slice(-most)
    .reverse()
    .map((event) => [
      eventText(event),
      eventTime(event),
      event.end ? endLink(event.end) : "",
      event.end?.port ? endLink(event.far_end ?? null) : "",
    ]);
  return table(["Event", "Time", "At", "Other end"], rows, "The exporter remembers none.");
}

/** @param {string} node Empty for the whole fabric. */
export async function recentEventsCard(node) {
  const body = await eventTable({ ...(node && { node }), limit: "100" }, RECENT_EVENTS);
  return card(".events", "Recent events", viewLink({ events: node }, "All events"), body);
}

/**
 * @param {string} label
 * @param {Record<string, string>} attributes
 */
function field(label, attributes) {
  const input = element("input");
  for (const [name, value] of Object.entries(attributes)) input.setAttribute(name, value);
  return element("label", label, input);
}

/**
 * @param {string} label
 * @param {string} name
 */
function timeField(label, name) {
  const time = new Date(Number(currentView().get(name) ?? NaN));
  const local = new Date(time.getTime() - time.getTimezoneOffset() * 60_000);
  const value = Number.isNaN(local.getTime()) ? "" : local.toISOString().slice(0, 19);
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  return field(`${label} (${zone})`, { name, value, type: "datetime-local", step: "1" });
}

export async function eventsView() {
  const { events: node = "", since, until } = Object.fromEntries(currentView());
  const form = element(
    "form.filter",
    field("Node, hostlist or port", { name: "events", value: node }),
    timeField("From", "since"),
    timeField("To", "until"),
    element("button", "Filter"),
  );
  const filter = { ...(node && { node }), ...(since && { since }), ...(until && { until }) };
  const body = await eventTable(filter).catch((/** @type {unknown} */ error) => {
    if (!(error instanceof Refusal)) throw error;
    return element("p.empty", `${capitalised(error.message.trim())}.`);
  });
  return [card(".events", "Events", "newest first", form, body)];
}

/** @param {HTMLFormElement} form That of eventsView. */
export function filterAddress(form) {
  const view = new URLSearchParams();
  for (const { name, type, value } of form.querySelectorAll("input")) {
    if (type !== "datetime-local") view.set(name, value.trim());
    else if (value) view.set(name, String(new Date(value).getTime()));
  }
  return `#${view}`;
}
