// Matching what a reader types against what the page shows: whatever its case, accents, quotes and word endings.
import { job, remembering, subjectsOf } from "./data.js";
import { itemsOf, labelOf, textOf } from "./names.js";
import { isDrawn } from "./parts/drawing.js";

// Phones and word processors curl the quotes that are typed, and labels have either sort.
export const folded = (text) =>
  text
    .replace(/[‘’‚ʼ′`´]/g, "'")
    .replace(/[“”„″]|''/g, '"')
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/\p{Pd}/gu, "-")
    .toLowerCase();

const itemWords = remembering((item) => folded(`${labelOf(item)}\n${item.code}`));
// A drawing also shows the relations.
const subjectWords = remembering((subject) =>
  [folded(textOf(subject)), isDrawn ? folded(subject.text) : "", ...itemsOf(subject).map(itemWords)].join(
    "\n",
  ),
);

function wordsOf(row) {
  if (row.code !== undefined) return itemWords(row);
  if (row.insights) return row.insights.map(wordsOf).join("\n");
  const others = [row.segment ?? row.name ?? "", ...(row.phrases ?? [])].map(folded);
  if (row.partner) others.push(itemWords(row.partner));
  return [...subjectsOf(row).map(subjectWords), ...others].join("\n");
}

const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

// A word is found within others as it was typed, and whole in its plain form: "fees" finds "fee".
function formsOf(word) {
  // In a graph, "can't pay" is the concept "not pay".
  if (job.graph && /^(\w+n't|cannot)$/.test(word)) return `(?:${word}|\\bnot\\b)`;
  const [, stem, doubled] = word.match(/^([a-z]{2,}?([a-z]))\2?(?:ies|ied|ing|ed|es|s)$/) ?? [];
  return stem ? `(?:${word}|\\b${stem}[${doubled}ey]?\\b)` : escaped(word);
}

function holdingAll(query) {
  const words = query.split(/,?(?:\s+|$)/);
  const patterns = words.map((word) => new RegExp(word.split(/\b-\b/).map(formsOf).join("[- ]?")));
  return (text) => patterns.every((pattern) => pattern.test(text));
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
