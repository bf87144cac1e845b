import { element, endLink, table, viewLink, viewOf } from "./dom.js";
import { capitalised, clock, counted, words } from "./format.js";

/** @param {string} kind */
export const faultName = (kind) => words(kind).replace("sl2vl", "SL2VL");

/**
 * @param {Problem} problem
 * @returns {{name: string, detail: string, since: string}[]}
 */
function lines({ findings, health }) {
  // Such as the link of a host that is off, which the verdict does not hold against it.
  if (findings.length === 0 && health === "down") return [{ name: "Down", detail: "", since: "" }];
  return findings.map(({ kind, details: { detail, since, links = 0 } }) => {
    if (kind === "unreachable") {
      const lost = `, and with it ${counted(links, "link")}`;
      return { name: "Switch unreachable", detail: lost, since: "" };
    }
    return {
      name: capitalised(faultName(kind)),
      detail: detail ? `: ${detail}` : "",
      since: since ? ` since ${clock(since)}` : "",
    };
  });
}

/** @param {Problem} problem */
export const sentences = (problem) =>
  lines(problem).map(({ name, detail, since }) => name + detail + since);

/** @param {Problem} problem */
const findingList = (problem) =>
  element(
    `div.${problem.health}`,
    ...lines(problem).map(({ name, detail, since }) => {
      const link = viewLink(viewOf(problem.end), element("b", name), element("bdi", detail));
      link.className = "finding";
      link.tabIndex = -1; // The link's end, in the same row, leads to the same view.
      return element("p", link, element("span.muted", since));
    }),
  );

/** @param {Problem[]} problems */
export function problemTable(problems) {
  const rows = problems.map((problem) => [
    findingList(problem),
    endLink(problem.end),
    problem.end.port ? endLink(problem.far_end) : "",
  ]);
  return table(["Problem", "One end", "Other end"], rows, "");
}
