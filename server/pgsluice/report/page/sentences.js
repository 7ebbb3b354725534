// Findings in words.
import { job } from "./data.js";
import { html } from "./dom.js";
import { BASKET, inWords, textOf } from "./names.js";
import { counted, money } from "./numbers.js";

const strong = (text) => html("b", {}, text);

// A fuzzy count is a sum of degrees.
export const basketCount = (count) => counted(job.fuzzy ? Math.round(count) : count, BASKET);

export const worth = (value, what = "Value") =>
  value !== null && html("span.worth", {}, `${what} `, strong(money(value)));

// The stored sentence, with links for the names of its subjects, or with other `words` for them.
export function headline(finding, ...words) {
  const subjects = finding.antecedent ? [finding.antecedent, finding.consequent] : [finding.subject];
  const parts = [];
  let rest = finding.headline;
  subjects.forEach((subject, place) => {
    const name = textOf(subject);
    const at = ` ${rest}`.indexOf(finding.antecedent ? ` ${name}, ` : ` ${name} `);
    if (at < 0) return;
    parts.push(figured(rest.slice(0, at)), words[place] ?? inWords(subject));
    rest = rest.slice(at + name.length);
  });
  return [parts, figured(rest)];
}

// The share that a sentence is about stands out.
const figured = (text) =>
  text.split(/(\S+%(?= also | of \w+s\b))/).map((part, place) => (place % 2 ? strong(part) : part));
