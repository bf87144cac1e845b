// Every element is made here. Strings only ever become text nodes, never markup.

import { currentView, offsetIn } from "./address.js";
import { count } from "./format.js";

/** @typedef {Node | string} Content */

/**
 * @param {string} selector A tag name and its classes, such as "span.badge.ok".
 * @param {Content[]} children
 */
export function element(selector, ...children) {
  const [tag = "div", ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.className = classes.join(" ");
  made.append(...children);
  return made;
}

/**
 * A link to another view of this page.
 * @param {Record<string, string>} view
 * @param {Content[]} children
 */
export function viewLink(view, ...children) {
  const link = element("a", ...children);
  link.setAttribute("href", `#${new URLSearchParams(view)}`);
  return link;
}

/**
 * Isolated, so that right-to-left marks in a name cannot reorder the text around it.
 * @param {{guid: string, name: string}} node
 */
export const nodeName = (node) => element("bdi", node.name.trim() || node.guid);

/** @param {End} end */
export const portName = ({ port, panel }) => `port ${port}${panel ? ` (${panel})` : ""}`;

/**
 * The view of the link at a port, or of a whole switch.
 * @param {End} end
 * @returns {Record<string, string>}
 */
export const viewOf = ({ guid, port }) =>
  port ? { node: guid, port: String(port) } : { node: guid };

/** @param {End | null} end */
export function endLink(end) {
  if (!end) return element("span.muted", "unknown");
  const port = end.port ? [" ", element("span.muted.figure", portName(end))] : [];
  return viewLink(viewOf(end), nodeName(end), ...port);
}

/**
 * @param {string[]} headings
 * @param {Content[][]} rows
 * @param {string} ifEmpty
 */
export function table(headings, rows, ifEmpty) {
  if (rows.length === 0) return element("p.empty", ifEmpty);
  const head = element("tr", ...headings.map((heading) => element("th", heading)));
  /** @type {(content: Content, column: number) => HTMLElement} */
  const cell = (content, column) => {
    const made = element("td", content);
    // A narrow screen shows each heading beside its cell, and no empty cells.
    if (made.textContent) made.dataset.heading = headings[column];
    return made;
  };
  const body = element("tbody", ...rows.map((cells) => element("tr", ...cells.map(cell))));
  return element("div.scroll", element("table", element("thead", head), body));
}

/**
 * The links to the pages around one page of a list. Empty if that is all of the list.
 * @param {string} parameter Holds the offset in the page's address.
 * @param {{size: number, shown: number, all: number}} page
 */
export function pager(parameter, { size, shown, all }) {
  if (shown === all) return "";
  const offset = offsetIn(parameter);
  /** @type {(text: string, to: number) => HTMLElement} */
  const turn = (text, to) =>
    viewLink({ ...Object.fromEntries(currentView()), [parameter]: String(to) }, text);
  const range = shown ? `${count(offset + 1)} to ${count(offset + shown)}` : "Past the last";
  return element(
    "nav.pager",
    offset > 0 ? turn("Previous", Math.max(0, Math.min(offset, all) - size)) : "",
    element("span.muted", `${range} of ${count(all)}, worst first`),
    offset + shown < all ? turn("Next", offset + shown) : "",
  );
}

/**
 * @param {string} selector Its class names the card, for styles and tests.
 * @param {Content} title
 * @param {Content} aside
 * @param {Content[]} children
 */
export function card(selector, title, aside, ...children) {
  const heading = element("div.heading", element("h2", title), element("span.muted", aside));
  const made = element(`section.card${selector}`, heading, ...children);
  made.tabIndex = -1; // So that a jump can bring the keyboard here.
  return made;
}

/**
 * @param {HTMLElement} target
 * @param {HTMLElement} model
 */
function copyAttributes(target, model) {
  for (const name of target.getAttributeNames()) {
    if (!model.hasAttribute(name)) target.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) {
    if (target.getAttribute(name) === value) continue;
    // The content security policy lets a script set styles only this way.
    if (name === "style") target.style.cssText = value;
    else target.setAttribute(name, value);
  }
}

/**
 * Changes only what differs, so that a refresh keeps scroll positions, focus and selections.
 * @param {Node} parent
 * @param {Node[]} children
 */
export function update(parent, children) {
  children.forEach((child, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.appendChild(child);
    else if (
      child instanceof HTMLElement &&
      old instanceof HTMLElement &&
      old.tagName === child.tagName
    ) {
      copyAttributes(old, child);
      update(old, [...child.childNodes]);
    } else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (parent.childNodes.length > children.length) parent.lastChild?.remove();
}
