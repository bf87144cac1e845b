// Where the user is on a view, to keep across a refresh and to come back to.

/** @returns {FocusedLink | null} */
export function focusedLink() {
  const href = document.activeElement?.getAttribute("href");
  const card = document.activeElement?.closest(".card")?.classList[1];
  return href && card ? { card, href } : null;
}

/**
 * Rows move as the ranking changes, and the focus follows its link.
 * @param {FocusedLink | null} wanted
 */
export function refocus(wanted) {
  if (!wanted || focusedLink()?.href === wanted.href) return;
  const card = /** @type {HTMLElement | null} */ (document.querySelector(`.card.${wanted.card}`));
  const links = [...(card?.querySelectorAll("a") ?? [])];
  const same = links.filter((each) => each.getAttribute("href") === wanted.href);
  const link = same.find((each) => each.tabIndex === 0) ?? same[0];
  (link ?? card)?.focus({ preventScroll: true });
}

/** @returns {Place} */
export const currentPlace = () => ({ scroll: scrollY, focus: focusedLink() });

/** @param {Place | null} place Null for the top. */
export function returnTo(place) {
  scrollTo(0, place?.scroll ?? 0);
  refocus(place?.focus ?? null);
}
