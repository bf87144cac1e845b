/** @param {number} value */
export const count = (value) => value.toLocaleString("en");

/**
 * @param {number} value
 * @param {string} one
 * @param {string} many
 */
export const counted = (value, one, many = `${one}s`) =>
  `${count(value)} ${value === 1 ? one : many}`;

/**
 * Three significant digits and a decimal prefix.
 * @param {number} value
 * @param {string} unit
 */
export function withPrefix(value, unit) {
  const rounded = Number(value.toPrecision(3));
  const power = Math.max(0, Math.min(6, Math.floor(Math.log10(rounded) / 3)));
  return `${Number((rounded / 1000 ** power).toPrecision(3))} ${" kMGTPE".charAt(power).trim()}${unit}`;
}

/** @param {number | null} bytesPerSecond */
export const bitRate = (bytesPerSecond) =>
  bytesPerSecond === null ? "–" : withPrefix(bytesPerSecond * 8, "b/s");

/** @param {number} share */
export const percent = (share) => `${Math.round(share * 100)}%`;

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 1) return `${Number((seconds * 1000).toPrecision(2))} ms`;
  if (seconds < 120) return `${Number(seconds.toFixed(1))} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  const hours = Math.round(seconds / 3600);
  return hours < 48 ? `${hours} h` : `${Math.round(hours / 24)} days`;
}

/**
 * In the browser's zone, which it names. With its date, unless that is today.
 * @param {number} unixMillis
 */
export function clock(unixMillis) {
  if (unixMillis === 0) return "Never";
  const time = new Date(unixMillis);
  const today = time.toDateString() === new Date().toDateString();
  const day = today ? "" : `${time.toLocaleDateString("en", { month: "short", day: "numeric" })} `;
  return day + time.toLocaleTimeString("en", { hourCycle: "h23", timeZoneName: "short" });
}

/** @param {string} identifier */
export const words = (identifier = "") => identifier.replaceAll("_", " ");

/** @param {string} text */
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/**
 * For counters whose name is not a plural that ends in "s".
 * @type {Record<string, [one: string, many?: string]>}
 */
const COUNTED_THINGS = {
  link_downed: ["link drop"],
  link_error_recoveries: ["link error recovery", "link error recoveries"],
  qp1_dropped: ["dropped QP1 packet"],
  vl15_dropped: ["dropped VL15 packet"],
  receive_error_details: ["receive error"],
  transmit_discard_details: ["transmit discard"],
};

/**
 * "1 symbol error", "20 link drops"
 * @param {number} amount
 * @param {string} counter
 */
export function errorCount(amount, counter = "") {
  const [one, many] = COUNTED_THINGS[counter] ?? [words(counter).replace(/s$/, "")];
  return counted(amount, one, many);
}
