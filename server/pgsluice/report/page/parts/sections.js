// Sections that several views have. One with nothing to show is left out.
import { changeSetting, setting } from "../address.js";
import { countsOf, FINDINGS, rowsOf, subjectsOf } from "../data.js";
import { html, note, section } from "../dom.js";
import { periods, periodUnit } from "../moments.js";
import { BASKETS } from "../names.js";
import { saysSomething } from "../phrases.js";
import { COLUMNS } from "./columns.js";
import { table } from "./table.js";
import { hasTimeline, largeTimeline } from "./timeline.js";

// On a page of several tables, each starts short.
export const tableSection = (id, title, rows, columns, remark) =>
  rows.length > 0 && section(id, title, remark && note(remark), table(id, rows, columns, { firstRows: 10 }));

// Each list of findings: its title, the view that has all of it, and what its figures mean.
export const LISTS = {
  themes: { title: "Themes", view: "themes" },
  insights: {
    title: "What goes together",
    view: "insights",
    explained:
      `Of the ${BASKETS} with the first, how often they also have the second, ` +
      "and how many times more often that is than chance.",
  },
  bundles: {
    title: "Bundles",
    view: "bundles",
    explained: "Sets that sell together more often than chance, however they are split.",
  },
  follow_ups: {
    title: "What customers go on to buy",
    view: "follow_ups",
    explained: "How often the customers of one thing try another on a later day, for the first time.",
  },
  trends: { title: "Rising", view: "trends" },
  declines: { title: "Falling", view: "declines" },
  differences: { title: "Where segments differ", view: "segments" },
};

export const listSection = (list, rows) =>
  tableSection(list, LISTS[list].title, rows, COLUMNS[list], LISTS[list].explained);

// Each sort of finding, for the rows that pass a test.
export const findingSections = (test) => FINDINGS.map((list) => listSection(list, rowsOf(list).filter(test)));

// The rules or clusters that pass a test, but for those that only repeat how documents are built.
export const tellingRows = (name, test = () => true) =>
  rowsOf(name).filter((row) => test(row) && subjectsOf(row).every(saysSomething));

export function timelineSection(row, ...remarks) {
  if (!hasTimeline(row.subject)) return null;
  const rows = countsOf(row.subject).map((count, place) => ({
    subject: row.subject,
    period_start: periods[place].start,
    count,
    baskets: periods[place].baskets,
  }));
  // The event `toggle` would come too late for a reader who leaves at once.
  const click = () => changeSetting("periods.open", setting("periods.open") ? "" : "1");
  return section(
    "timeline",
    `Share of ${BASKETS}, by ${periodUnit}`,
    remarks,
    largeTimeline(row),
    html(
      "details",
      { open: setting("periods.open") !== "" },
      html("summary", { click }, "The figures"),
      table("periods", rows, COLUMNS.periods, { firstRows: rows.length }),
    ),
  );
}
