// The segments, and the page of one.
import { linkTo } from "../address.js";
import { differencesOf, groupedBy, job, restSupportOf, rowsOf, supportOf } from "../data.js";
import { figures, note, userText } from "../dom.js";
import { BASKET, BASKETS, segmentName } from "../names.js";
import { number, percent, tally } from "../numbers.js";
import { COLUMNS, segmentColumn, withinSegment } from "../parts/columns.js";
import { tableSection } from "../parts/sections.js";
import { wholeListTitle } from "./lists.js";

export function segmentsView() {
  const segments = rowsOf("segments").map((row) => ({
    ...row,
    differences: differencesOf(row.name).length,
  }));
  return {
    title: ["Segments, by ", userText(job.segment_column)],
    parts: [
      tableSection(
        "differences",
        `How they differ: ${wholeListTitle("differences").toLowerCase()}`,
        rowsOf("differences"),
        COLUMNS.differences,
        `What is clearly more or less common in a segment than in all other ${BASKETS}.`,
      ),
      tableSection("segments", "Every segment", segments, COLUMNS.segments),
    ],
  };
}

export function segmentView(name) {
  const segment = rowsOf("segments").find((row) => row.name === name);
  if (!segment) return null;
  const own = (table) => rowsOf(table).filter((row) => row.segment === name);
  const differences = groupedBy(differencesOf(name), (row) => supportOf(row) > restSupportOf(row));
  const rules = own("segment_rules");
  const cut =
    rules.length < segment.rules && `The strongest ${number(rules.length)} of its ${number(segment.rules)}.`;
  return {
    above: linkTo("segments", undefined, "Segments"),
    title: segmentName(name),
    parts: [
      figures(tally(segment.baskets, BASKET), [percent(segment.baskets / job.baskets), "of all"]),
      !differences.size && note("Nothing is clearly more or less common here than elsewhere."),
      tableSection(
        "more",
        "More common here",
        differences.get(true) ?? [],
        withinSegment(COLUMNS.differences),
      ),
      tableSection(
        "less",
        "Less common here",
        differences.get(false) ?? [],
        withinSegment(COLUMNS.differences),
      ),
      tableSection("items", "Its commonest items", own("segment_items"), withinSegment(COLUMNS.segmentItems)),
      tableSection(
        "rules",
        "Its rules, for specialists",
        rules,
        withinSegment([segmentColumn, ...COLUMNS.rules]),
        cut,
      ),
    ],
  };
}
