// The fragment names the view, so that any view can be bookmarked or sent to a colleague.
export const currentView = () => new URLSearchParams(location.hash.slice(1));

/**
 * Into a paged list. Anything but a whole number means its start.
 * @param {string} parameter
 */
export function offsetIn(parameter) {
  const text = currentView().get(parameter) ?? "";
  return /^\d{1,6}$/.test(text) ? Number(text) : 0;
}
