// Families: the insights about one group of related items.
import { groupedBy, remembering, rowsOf, subjectsOf } from "./data.js";
import { itemsOf } from "./names.js";

const itemsIn = (insight) => subjectsOf(insight).flatMap(itemsOf);

// Where the job can't tell which lines a family's members share, its most valuable insight is a lower bound.
const valueTogether = (insights) =>
  insights[0].family_value ??
  (insights[0].value === null ? null : Math.max(...insights.map(({ value }) => value)));

export const families = remembering(() =>
  [...groupedBy(rowsOf("insights"), (insight) => insight.family)].map(([id, insights]) => ({
    id,
    insights,
    items: [...new Set(insights.flatMap(itemsIn))],
    value: valueTogether(insights),
  })),
);

export const valueTitle = ({ insights }) =>
  `Value together${insights.length > 1 && insights[0].family_value === null ? ", at least" : ""}`;
