// Sections that several views have. One with nothing to show is left out.
import { countsOf, rowsOf } from "../data.js";
import { html, note, section } from "../dom.js";
import { periods, periodUnit } from "../moments.js";
import { BASKETS } from "../names.js";
import { COLUMNS, segmentColumn } from "./columns.js";
import { table } from "./table.js";
import { hasTimeline, largeTimeline } from "./timeline.js";

// On a page of several tables, each starts short.
const FEW_ROWS = 10;

export const tableSection = (id, title, rows, columns, remark) =>
  rows.length > 0 && section(id, title, remark && note(remark), table(id, rows, columns, FEW_ROWS));

export const MEASURES_EXPLAINED =
  `Of the ${BASKETS} with what is on the left, how often they also have what is on the right, ` +
  "and how many times more often that is than chance.";

// Each sort of finding, for the rows that pass a test.
export function findingSections(test) {
  const found = (name) => rowsOf(name).filter(test);
  return [
    tableSection("insights", "What goes together", found("insights"), COLUMNS.insights, MEASURES_EXPLAINED),
    tableSection("trends", "Rising", found("trends"), COLUMNS.changes("trend")),
    tableSection("declines", "Falling", found("declines"), COLUMNS.changes("decline")),
    tableSection("differences", "Where segments differ", found("differences"), [
      segmentColumn,
      ...COLUMNS.differences,
    ]),
  ];
}

export function timelineSection(row, ...remarks) {
  if (!hasTimeline(row.subject)) return null;
  const rows = countsOf(row.subject).map((count, place) => ({
    period_start: periods[place].start,
    count,
    baskets: periods[place].baskets,
  }));
  return section(
    "timeline",
    `Share of ${BASKETS}, by ${periodUnit}`,
    remarks,
    largeTimeline(row),
    html(
      "details",
      {},
      html("summary", {}, "The figures"),
      table("periods", rows, COLUMNS.periods, rows.length),
    ),
  );
}
