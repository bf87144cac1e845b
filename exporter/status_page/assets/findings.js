import { element } from "./dom.js";
import { clock, counted, words } from "./format.js";

/** @param {Problem} problem */
export function sentences({ findings, health }) {
  const lines = findings.map(({ kind, details }) => {
    if (kind === "unreachable") {
      return `Switch unreachable, and with it ${counted(Number(details.links), "link")}`;
    }
    const detail = details.detail ? `: ${details.detail}` : "";
    return `${words(kind)}${detail} (since ${clock(Number(details.since))})`;
  });
  return lines.length === 0 && health === "down" ? ["Link down"] : lines;
}

/** @param {Problem} problem */
export const findingList = (problem) =>
  element(`div.${problem.health}`, ...sentences(problem).map((line) => element("p", line)));
