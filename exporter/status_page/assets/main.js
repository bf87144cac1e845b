import { currentView } from "./address.js";
import { ask, Refusal } from "./api.js";
import { card, element, update, viewLink } from "./dom.js";
import { eventsView, filterAddress } from "./events.js";
import { capitalised, clock, duration } from "./format.js";
import { hostView } from "./host.js";
import { linkView } from "./link.js";
import { nodeView, searchView } from "./nodes.js";
import { overviewView } from "./overview.js";
import { currentPlace, focusedLink, refocus, returnTo } from "./place.js";

const REFRESH_MILLISECONDS = 5000;
const STALE_MILLISECONDS = 3 * REFRESH_MILLISECONDS;
const SLOWEST_PERFMGR_SECONDS = 600;
const PAUSE_MILLISECONDS = 200; // In typing or scrolling.

/** @param {string} id */
const part = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const searchBox = /** @type {HTMLInputElement} */ (part("search"));

/**
 * @param {Answers["status"]} status
 * @returns {[text: string, health: Health]}
 */
function stateOf({ mode, fabric, time, sweep_interval_seconds: interval }) {
  if (mode === "host") return ["Host mode", "ok"];
  if (!fabric) return ["Waiting for the first sweep", "warning"];
  if (fabric.paused) return ["Paused", "warning"];
  if (!fabric.up) return ["No fabric", "down"];
  const age = (time - fabric.last_sweep_time) / 1000;
  if (fabric.last_sweep_time && age > 3 * interval + 30) {
    return [`No sweep for ${duration(age)}`, "down"];
  }
  const silence = (time - fabric.last_read) / 1000;
  if (fabric.last_read && silence > 3 * interval + SLOWEST_PERFMGR_SECONDS) {
    return [`No new counts for ${duration(silence)}`, "down"];
  }
  return [`Sweeping every ${duration(interval)}`, "ok"];
}

/** @param {Answers["status"]} status */
async function contentOf({ fabric: sweep, source }) {
  if (!sweep?.ports) return hostView(true);
  const view = currentView();
  const [node, port, search] = [view.get("node"), view.get("port"), view.get("search")];
  if (node) return port && port !== "0" ? linkView(node, port) : nodeView(node);
  if (search) return searchView(search);
  if (view.has("events")) return eventsView();
  if ([...view.keys()].some((key) => key !== "offset" && key !== "problems")) {
    throw new Refusal("this page has no view of that address");
  }
  return (await Promise.all([overviewView(sweep, source), hostView(false)])).flat();
}

/** @param {unknown} error */
function refusalView(error) {
  if (!(error instanceof Refusal)) throw error;
  const reason = `${capitalised(error.message.trim())}. `;
  const text = element("p.empty", reason, viewLink({}, "Show the whole fabric"));
  return [card(".refusal", "Nothing to show", "", text)];
}

/**
 * @param {[text: string, health: Health]} state
 * @param {(string | undefined)[]} notices
 */
function showState([text, health], notices) {
  update(part("state"), [element(`span.badge.${health}`, text)]);
  const distinct = [...new Set(notices)].flatMap((notice) => (notice ? [notice] : []));
  update(
    part("notices"),
    distinct.map((notice) => element("p.notice.down", notice)),
  );
}

/** The last good answer. Until there is one, its age counts from the page's loading. */
let answer = { time: Date.now(), exists: false };
/** @type {string | null} Not null while the latest request has failed. */
let failure = null;

// On a timer of its own, since a request can hang, or be replaced by the next click.
function showStaleness() {
  const age = Date.now() - answer.time;
  if (failure === null && age < STALE_MILLISECONDS) return;
  const silence = duration(Math.max(1, Math.round(age / 1000)));
  const notice = answer.exists
    ? `The exporter last answered ${silence} ago. What you see is from ${clock(answer.time)}.`
    : `The exporter has not answered in ${silence}.`;
  showState(["Not updating", "down"], [notice + (failure ?? "")]);
  part("view").classList.add("stale");
}

let latestRefresh = 0;
let timer = 0;
/** @type {(() => void) | null} Set from a change of address until that view is drawn. */
let onArrival = null;

/**
 * @param {Answers["status"]} status
 * @param {Node[]} content
 */
function draw(status, content) {
  showState(stateOf(status), [status.fabric?.problem, status.fabric?.discovery_problem]);
  const focus = focusedLink();
  if (onArrival) part("view").replaceChildren();
  update(part("view"), content);
  part("view").classList.remove("stale");
  searchBox.hidden = !status.fabric?.ports;
  const source = status.mode === "host" ? "sysfs" : status.source;
  part("metrics").setAttribute("href", `.${status.telemetry_path}`);
  part("about").textContent = `ibfabric_exporter ${status.version} · counters from ${source}`;
  if (onArrival) onArrival();
  else refocus(focus);
  onArrival = null;
}

async function refresh() {
  clearTimeout(timer);
  const thisRefresh = ++latestRefresh;
  try {
    const status = await ask("status");
    const content = await contentOf(status).catch(refusalView);
    if (thisRefresh !== latestRefresh) return;
    [answer, failure] = [{ time: Date.now(), exists: true }, null];
    draw(status, content);
  } catch (error) {
    if (thisRefresh !== latestRefresh) return;
    const code = error instanceof Error ? error.cause : undefined;
    failure = typeof code === "number" ? ` The last request got HTTP status ${code}.` : "";
    showStaleness();
  }
  // A tab that nobody sees costs the exporter nothing.
  if (!document.hidden) timer = setTimeout(() => void refresh(), REFRESH_MILLISECONDS);
}

/** @param {() => void} arrive */
function showView(arrive) {
  searchBox.value = currentView().get("search") ?? "";
  onArrival = arrive;
  void refresh();
}

function rememberPlace() {
  if (!onArrival) history.replaceState(currentPlace(), "");
}

function showRememberedView() {
  /** @type {unknown} */
  const place = history.state;
  showView(() => {
    returnTo(/** @type {Place | null} */ (place));
  });
}

/** @param {string} name */
function jumpToCard(name) {
  const target = /** @type {HTMLElement | null} */ (document.querySelector(`.card.${name}`));
  target?.focus({ preventScroll: true });
  target?.scrollIntoView();
}

/**
 * @param {string} fragment
 * @param {string} [cardName] Where to arrive, if not at the top.
 */
function go(fragment, cardName) {
  rememberPlace();
  history.pushState(null, "", fragment);
  showView(() => {
    returnTo(null);
    part("view").focus({ preventScroll: true });
    if (cardName) jumpToCard(cardName);
  });
}

document.addEventListener("click", (event) => {
  const target = /** @type {HTMLElement} */ (event.target);
  if (target.dataset.card) jumpToCard(target.dataset.card);
  const fragment = target.closest("a[href^='#']")?.getAttribute("href");
  if (!fragment || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(fragment, target.closest(".pager")?.closest(".card")?.classList[1]);
});
document.addEventListener("submit", (event) => {
  event.preventDefault();
  go(filterAddress(/** @type {HTMLFormElement} */ (event.target)));
});
searchBox.addEventListener("input", () => {
  const search = searchBox.value.trim();
  const fragment = search ? `#${new URLSearchParams({ search })}` : "#";
  // One step of history for a search, not one for each letter.
  history[currentView().has("search") ? "replaceState" : "pushState"](null, "", fragment);
  clearTimeout(timer);
  timer = setTimeout(() => void refresh(), PAUSE_MILLISECONDS);
});
let scrollTimer = 0;
addEventListener("scroll", () => {
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(rememberPlace, PAUSE_MILLISECONDS);
});
addEventListener("popstate", showRememberedView);
document.addEventListener("visibilitychange", () => {
  if (!document.hidden) void refresh();
});
// The browser would scroll before the view is there.
history.scrollRestoration = "manual";
setInterval(showStaleness, 1000);
showRememberedView();
