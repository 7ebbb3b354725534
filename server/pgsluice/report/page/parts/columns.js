// The columns of each sort of table.
//
// A column has a `title`, a `kind` for its style, a `value` to sort and filter by, what to `show`, and its fields in
// a `csv` file. It sorts if it has a `key`. `least` and `choice` give it a filter. One without a title
// is only in the file.
import { findingLink, linkTo } from "../address.js";
import { confidenceOf, job, membersOf, restSupportOf, rowsOf, supportOf } from "../data.js";
import { html, tag, userText } from "../dom.js";
import { sortableMoment, when } from "../moments.js";
import { BASKETS, exactText, ITEM, itemLink, labelOf, segmentLink, themeLink } from "../names.js";
import { capital, exact, money, number, percent, plural, ratio } from "../numbers.js";
import { sideShown, sideText } from "../ranges.js";
import { drawing, isDrawn } from "./drawing.js";
import { hasTimeline, smallTimeline, toneOf } from "./timeline.js";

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

const inFileOnly = ({ value, csv }) => ({ value, csv });

function subjectColumn(key, title, field = "subject") {
  const value = (row) => sideText(row, row[field]);
  const show = (row) => (isDrawn ? drawing(row[field]) : sideShown(row, row[field]));
  const codes = (row) =>
    membersOf(row[field])
      .map(({ item }) => item.code)
      .join(", ");
  const form = (row) => exactText(row[field]);
  return nameColumn(key, title, value, show, {
    csv: {
      [key]: value,
      ...(hasLabels && { [`${key}_items`]: codes }),
      ...(job.graph && { [`${key}_form`]: form }),
    },
  });
}

// The keys are those of the views.
function itemColumns(itemOf, key = "item", labelKey = "label") {
  const code = (row) => (hasLabels ? itemOf(row).code : null);
  return [
    nameColumn(
      labelKey,
      capital(ITEM),
      (row) => labelOf(itemOf(row)),
      (row) => itemLink(itemOf(row)),
    ),
    nameColumn(key, "Code", code, (row) => userText(code(row)), { kind: "code" }),
  ];
}

// For the rows of one item's page: that item, and the other.
const pairColumns = (other) => [
  ...itemColumns((row) => row.item).map(inFileOnly),
  ...itemColumns((row) => row[other], other, `${other}_label`),
];

export const isOffOffer = (item) => job.item_column !== null && item.on_offer === false;

const offerColumn = (itemOf) =>
  nameColumn(
    "on_offer",
    "On offer",
    (row) => (isOffOffer(itemOf(row)) ? "no" : null),
    () => tag("falling", "no"),
    {
      kind: "word",
      csv: { on_offer: (row) => !isOffOffer(itemOf(row)) },
    },
  );

const rankColumn = figureColumn("rank", "No.", String, {
  rising: true,
  show: (row) =>
    html("span.rank", {}, findingLink(row, html("span.unseen", {}, "finding "), String(row.rank))),
  csv: { rank: (row) => row.rank, finding_id: (row) => row.finding_id },
});

const timelineColumn = {
  title: "Over time",
  kind: "chart",
  value: (row) => hasTimeline(row.subject) || null,
  show: (row) => findingLink(row, smallTimeline(row)),
  csv: {},
};

export const natureTag = (change) => tag(toneOf(change), change.nature);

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

const changeColumns = (isRising) => [
  rankColumn,
  subjectColumn("pattern", "What"),
  nameColumn("nature", "Nature", (row) => row.nature, natureTag, { kind: "word", choice: true }),
  timelineColumn,
  momentColumn("onset", "Since"),
  figureColumn("support_before", "Before", percent, { least: !isRising && "%" }),
  figureColumn("support_after", "After", percent, { least: isRising && "%" }),
  figureColumn("support_now", "Lately", percent),
  figureColumn("support_year_ago", "A year ago", percent),
  valueColumn,
];

// On a segment's own page, its name would be the same in every row.
export const withinSegment = (columns) =>
  columns.map((each) => (each === segmentColumn ? inFileOnly(each) : each));

// On an item's page, so would the item's, unless it has terms.
const segmentItemColumn = subjectColumn("pattern", capital(ITEM));
const segmentFigures = [countColumn, shareColumn("Share there"), valueColumn, sinceColumn];

const itemShareColumn = (itemOf) =>
  figureColumn("support", "Share", percent, { value: (row) => itemOf(row).count / job.baskets });

export const COLUMNS = {
  items: [
    ...itemColumns((item) => item),
    offerColumn((item) => item),
    countColumn,
    itemShareColumn((item) => item),
    valueColumn,
  ],
  partners: [
    ...pairColumns("partner"),
    offerColumn((row) => row.partner),
    countColumn,
    confidenceColumn("How often"),
    liftColumn("Times chance"),
  ],
  substitutes: [...pairColumns("substitute"), itemShareColumn((row) => row.substitute)],
  themes: [
    rankColumn,
    nameColumn("theme", "Theme", (row) => row.theme, themeLink),
    timelineColumn,
    figureColumn("size", capital(BASKETS), number, { least: true }),
    figureColumn("share", "Share", percent, { value: (row) => row.size / job.baskets }),
  ],
  families: [
    figureColumn("family", "Family", String, { value: (family) => family.id, rising: true }),
    nameColumn("leading", "Leading finding", (family) => family.insights[0].headline),
    figureColumn("value", "Value together", money),
    figureColumn("findings", "Findings", number, { value: (family) => family.insights.length }),
    figureColumn("items", capital(plural(ITEM)), number, { value: (family) => family.items.length }),
  ],
  insights: [
    rankColumn,
    ...sideColumns("With", "Also"),
    timelineColumn,
    confidenceColumn("How often"),
    liftColumn("Times chance"),
    countColumn,
    valueColumn,
  ],
  ranges: [
    ...itemColumns((row) => row.item),
    nameColumn(
      "term",
      "Term",
      (row) => (row.range ? row.term : null),
      (row) => userText(row.term),
      { kind: "word" },
    ),
    nameColumn(
      "range",
      "Means",
      (row) => row.range || "any quantity",
      (row) => row.range || "any quantity",
      { kind: "word" },
    ),
    figureColumn("usual", "Most often", exact),
  ],
  bundles: [
    rankColumn,
    subjectColumn("pattern", capital(plural(ITEM))),
    countColumn,
    figureColumn("expected_count", "By chance", (count) => (count < 1 ? "<1" : number(Math.round(count)))),
    valueColumn,
    figureColumn("extra_value", "Beyond chance", money),
  ],
  follow_ups: [
    rankColumn,
    ...sideColumns("After", "They try"),
    figureColumn("count", "Customers", number, { least: true }),
    confidenceColumn("How often"),
    liftColumn("Times expected"),
    figureColumn("median_days", job.dated ? "Days later" : "Time between", number),
  ],
  trends: changeColumns(true),
  declines: changeColumns(false),
  differences: [
    rankColumn,
    segmentColumn,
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
  segmentItems: [segmentColumn, segmentItemColumn, ...segmentFigures],
  itemSegments: [
    { ...segmentColumn, choice: false },
    job.fuzzy ? segmentItemColumn : inFileOnly(segmentItemColumn),
    ...segmentFigures,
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
      show: ({ id, size }) => html("span.more", {}, linkTo("cluster", id, number(size))),
    }),
    figureColumn("cohesion", "Cohesion", percent, {
      show: (cluster) => (cluster.cohesion_exact ? "" : "≥ ") + percent(cluster.cohesion),
    }),
  ],
  periods: [
    inFileOnly(subjectColumn("pattern")),
    { ...momentColumn("period_start", "From"), rising: true },
    figureColumn("count", "With it", number),
    figureColumn("baskets", `All ${BASKETS}`, number),
    shareColumn("Share"),
  ],
};
