// For specialists: the thresholds, the scatter plot, and every rule and pattern.
import { linkTo } from "../address.js";
import { held, job, rowsOf, totals } from "../data.js";
import { html, note, section, userText } from "../dom.js";
import { BASKETS } from "../names.js";
import { counted, exact, number } from "../numbers.js";
import { COLUMNS } from "../parts/columns.js";
import { scatter } from "../parts/scatter.js";
import { tableSection } from "../parts/sections.js";
import { advice, heldOf } from "./omissions.js";

function thresholds() {
  const share = (value) => value !== null && `${exact(100 * value)}%`;
  const plain = (value) => value !== null && exact(value);
  const entries = [
    ["Kind", job.kind],
    ["Least support", share(job.min_support)],
    ["Least count", plain(job.min_count)],
    ["Least confidence", share(job.min_confidence)],
    [job.graph ? "Most relations" : "Most items", plain(job.max_length)],
    ["Largest basket", job.max_basket_size > 0 && plain(job.max_basket_size)],
    ["Patterns", number(totals.patterns)],
    ["Rules", number(totals.rules)],
  ].filter(([, value]) => value);
  return section(
    "thresholds",
    "Thresholds",
    job.self_tuning && note("The job chose its support itself."),
    html(
      "dl.facts",
      {},
      entries.map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value))),
    ),
    advice && note(userText(advice)),
  );
}

const RULES_EXPLAINED = [
  "Untested, so some are chance. To filter by side, type an arrow: tea => jam. ",
  job.kind.endsWith("up_to_date") &&
    `With a date under Since, a row’s figures are over the ${BASKETS} from then on. `,
  job.fuzzy && "A count is a sum of degrees. ",
];

export const specialistsView = () => ({
  title: "For specialists",
  parts: [
    thresholds(),
    held("themes") > 0 &&
      section(
        "clusters",
        "Clusters",
        note(`Groups of ${BASKETS} that share a pattern exactly.`),
        html("p.more", {}, linkTo("clusters", undefined, `All ${counted(held("clusters"), "cluster")}`)),
      ),
    held("rules") > 0 && section("scatter", "Support against confidence", scatter(rowsOf("rules"))),
    tableSection("rules", "Rules", rowsOf("rules"), COLUMNS.rules, [RULES_EXPLAINED, heldOf("rules")]),
    tableSection("patterns", "Patterns", rowsOf("patterns"), COLUMNS.patterns, heldOf("patterns")),
  ],
});
