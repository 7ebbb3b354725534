// Families: the insights about one group of related items.
import { groupedBy, job, remembering, rowsOf, subjectsOf } from "./data.js";
import { itemsOf } from "./names.js";

const itemsIn = (insight) => subjectsOf(insight).flatMap(itemsOf);

// Two insights that share an item may count the same lines, so only those that share none are added up.
// A category shares its lines with its items, and so with categories the largest stands alone.
function valueTogether(insights) {
  const valued = insights.filter(({ value }) => value !== null).sort((a, b) => b.value - a.value);
  const taken = new Set();
  let sum = null;
  for (const insight of job.category_column ? valued.slice(0, 1) : valued) {
    if (itemsIn(insight).some((item) => taken.has(item))) continue;
    for (const item of itemsIn(insight)) taken.add(item);
    sum += insight.value;
  }
  return sum;
}

export const families = remembering(() =>
  [...groupedBy(rowsOf("insights"), (insight) => insight.family)].map(([id, insights]) => ({
    id,
    insights,
    items: [...new Set(insights.flatMap(itemsIn))],
    value: valueTogether(insights),
  })),
);

// Only the value of a lone insight is exact.
export const valueTitle = ({ insights }) => `Value together${insights.length > 1 ? ", at least" : ""}`;
