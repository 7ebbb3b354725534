// Families: the insights about one group of related items.
import { groupedBy, partnersOf, remembering, rowsOf } from "./data.js";
import { itemsOf } from "./names.js";

function familyOf(id, insights) {
  const items = [...new Set(insights.flatMap((rule) => [rule.antecedent, rule.consequent].flatMap(itemsOf)))];
  // A category's value is its items' over again, and only true items have partners.
  const valued = items.filter((item) => item.value !== null && partnersOf(item).length);
  const value = valued.length ? valued.reduce((sum, item) => sum + item.value, 0) : null;
  return { id, insights, items, value };
}

export const families = remembering(() =>
  [...groupedBy(rowsOf("insights"), (insight) => insight.family)].map((group) => familyOf(...group)),
);
