// Matching what a reader types against labels and codes, whatever their case and accents.
import { remembering } from "./data.js";
import { itemsOf, textOf } from "./names.js";

export const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

const itemWords = remembering((item) => folded(`${item.label ?? ""}\n${item.code}`));
const subjectWords = remembering((subject) =>
  [folded(textOf(subject)), ...itemsOf(subject).map(itemWords)].join("\n"),
);

function wordsOf(row) {
  if (row.code !== undefined) return itemWords(row);
  const subjects = [row.subject, row.antecedent, row.consequent].filter(Boolean).map(subjectWords);
  const partner = row.partner ? itemWords(row.partner) : "";
  return [...subjects, partner, folded(row.segment ?? row.name ?? "")].join("\n");
}

function holdingAll(query) {
  const words = query.split(/,?(?:\s+|$)/);
  return (text) => words.every((word) => text.includes(word));
}

// A test for rows. With an arrow, as in "tea => jam", the words on each side must be on that side of a rule.
export function matching(query) {
  const everywhere = holdingAll(folded(query));
  const [left, right] = folded(query).split(/⇒|=>/).map(holdingAll);
  return (row) =>
    right && row.antecedent
      ? left(subjectWords(row.antecedent)) && right(subjectWords(row.consequent))
      : everywhere(wordsOf(row));
}
