// The columns of each sort of table.
//
// A column has a `title`, a `kind` for its style, a `value` to sort and filter by, what to `show`, and its fields in
// a `csv` file. It sorts if it has a `key`. `least` and `choice` give it a filter.
import { linkTo } from "../address.js";
import { confidenceOf, job, membersOf, restSupportOf, rowsOf, supportOf } from "../data.js";
import { html, userText } from "../dom.js";
import { sortableMoment, when } from "../moments.js";
import { BASKETS, ITEM, itemLink, labelOf, segmentLink, stacked, textOf } from "../names.js";
import { capital, money, number, percent, ratio } from "../numbers.js";
import { drawing, isDrawn } from "./drawing.js";
import { hasTimeline, smallTimeline } from "./timeline.js";

function figureColumn(key, title, write, more = {}) {
  const value = more.value ?? ((row) => row[key]);
  return {
    key,
    title,
    kind: "figure",
    value,
    show: (row) => write(value(row)),
    csv: { [key]: value },
    ...more,
  };
}

const momentColumn = (key, title) =>
  figureColumn(key, title, when, {
    csv: { [key]: (row) => (row[key] === null ? null : sortableMoment(row[key])) },
  });

const nameColumn = (key, title, value, show, more) => ({
  key,
  title,
  kind: "name",
  value,
  show,
  csv: { [key]: value },
  ...more,
});

const hasLabels = rowsOf("items").some((item) => item.label !== null);

function subjectColumn(key, title, field = "subject") {
  const value = (row) => textOf(row[field]);
  const show = (row) => (isDrawn ? drawing(row[field]) : stacked(row[field]));
  const codes = (row) =>
    membersOf(row[field])
      .map(({ item }) => item.code)
      .join(", ");
  return nameColumn(key, title, value, show, {
    csv: { [key]: value, ...(hasLabels && { [`${key}_items`]: codes }) },
  });
}

function itemColumns(itemOf) {
  const code = (row) => (hasLabels ? itemOf(row).code : null);
  return [
    nameColumn(
      "label",
      capital(ITEM),
      (row) => labelOf(itemOf(row)),
      (row) => itemLink(itemOf(row)),
    ),
    nameColumn("item", "Code", code, (row) => userText(code(row)), { kind: "code" }),
  ];
}

const rankColumn = (view) =>
  figureColumn("rank", "No.", String, {
    rising: true,
    show: ({ rank }) =>
      html("span.rank", {}, linkTo(view, rank, html("span.unseen", {}, `${view} `), String(rank))),
  });

const timelineColumn = (view) => ({
  title: "Over time",
  kind: "chart",
  value: (row) => hasTimeline(row.subject) || null,
  show: (row) => linkTo(view, row.rank, smallTimeline(row)),
  csv: {},
});

// A fuzzy count is a sum of degrees.
const countColumn = figureColumn(
  "count",
  capital(BASKETS),
  (count) => number(count < 10 ? count : Math.round(count)),
  { least: true },
);
const valueColumn = figureColumn("value", "Value", money);
const sinceColumn = momentColumn("since", "Since");
const shareColumn = (title) => figureColumn("support", title, percent, { value: supportOf });
const confidenceColumn = (title) =>
  figureColumn("confidence", title, percent, { value: confidenceOf, least: "%" });
const liftColumn = (title) => figureColumn("lift", title, ratio, { least: true });

export const segmentColumn = nameColumn(
  "segment",
  "Segment",
  (row) => row.segment,
  (row) => segmentLink(row.segment),
  { choice: true },
);

const sideColumns = (left, right) => [
  subjectColumn("antecedent", left, "antecedent"),
  subjectColumn("consequent", right, "consequent"),
];

export const COLUMNS = {
  items: [
    ...itemColumns((item) => item),
    countColumn,
    figureColumn("support", "Share", percent, { value: (item) => item.count / job.baskets }),
    valueColumn,
  ],
  partners: [
    ...itemColumns((row) => row.partner),
    countColumn,
    confidenceColumn("How often"),
    liftColumn("Times chance"),
  ],
  insights: [
    rankColumn("insight"),
    ...sideColumns("With", "Also"),
    timelineColumn("insight"),
    confidenceColumn("How often"),
    liftColumn("Times chance"),
    countColumn,
    valueColumn,
    sinceColumn,
  ],
  changes: (view) => [
    rankColumn(view),
    subjectColumn("pattern", "What"),
    timelineColumn(view),
    momentColumn("onset", "Since"),
    figureColumn("support_before", "Before", percent, { least: view === "decline" && "%" }),
    figureColumn("support_after", "After", percent, { least: view === "trend" && "%" }),
    figureColumn("support_now", "Lately", percent),
    valueColumn,
  ],
  differences: [
    subjectColumn("pattern", "What"),
    shareColumn("Share there"),
    figureColumn("rest_support", "Elsewhere", percent, { value: restSupportOf }),
    countColumn,
    valueColumn,
  ],
  segments: [
    nameColumn(
      "segment",
      "Segment",
      (row) => row.name,
      (row) => segmentLink(row.name),
    ),
    figureColumn("baskets", capital(BASKETS), number),
    figureColumn("support", "Share", percent, { value: (row) => row.baskets / job.baskets }),
    figureColumn("differences", "Differences", number),
  ],
  segmentItems: [
    subjectColumn("pattern", capital(ITEM)),
    countColumn,
    shareColumn("Share there"),
    valueColumn,
    sinceColumn,
  ],
  rules: [
    ...sideColumns("If", "Then"),
    figureColumn("count", "Count", number, { least: true }),
    shareColumn("Support"),
    confidenceColumn("Confidence"),
    liftColumn("Lift"),
    valueColumn,
    sinceColumn,
  ],
  patterns: [
    subjectColumn("pattern", "Pattern"),
    !job.graph &&
      figureColumn("length", "Length", number, { value: (row) => row.subject.members.length, least: true }),
    figureColumn("count", "Count", number, { least: true }),
    shareColumn("Support"),
    valueColumn,
    sinceColumn,
  ],
  clusters: [
    subjectColumn("description", "What they share"),
    figureColumn("size", capital(BASKETS), number, {
      least: true,
      show: ({ id, size }) => linkTo("cluster", id, `See the ${number(size)}`),
    }),
    figureColumn("cohesion", "Cohesion", percent, {
      show: (cluster) => (cluster.cohesion_exact ? "" : "≥ ") + percent(cluster.cohesion),
    }),
  ],
  periods: [
    { ...momentColumn("period_start", "From"), rising: true },
    figureColumn("count", "With it", number),
    figureColumn("baskets", `All ${BASKETS}`, number),
    shareColumn("Share"),
  ],
};
