// Findings in words that need no knowledge of mining.
import { confidenceOf, job } from "./data.js";
import { html } from "./dom.js";
import { when } from "./moments.js";
import { BASKET, BASKETS, inWords } from "./names.js";
import { counted, money, percent } from "./numbers.js";

const strong = (text) => html("b", {}, text);

// A fuzzy count is a sum of degrees.
export const basketCount = (count) => counted(job.fuzzy ? Math.round(count) : count, BASKET);

export const worth = (value, what = "Value") =>
  value !== null && html("span.worth", {}, `${what} `, strong(money(value)));

export function ruleSentence(rule, left = inWords(rule.antecedent), right = inWords(rule.consequent)) {
  const confidence = confidenceOf(rule);
  return [
    rule.since !== null && `Since ${when(rule.since)}, `,
    strong(percent(confidence)),
    [` of the ${BASKETS} with `, left, " also have ", right],
    rule.lift !== null &&
      `, against ${percent(Math.min(1, confidence / rule.lift))} ${job.fuzzy ? "by chance" : "of all"}`,
    ".",
    rule.quantity_matters && " The quantities matter.",
  ];
}

export function changeSentence({ support_before: before, support_after: after, support_now: now, onset }) {
  if (before === 0) return [`New since ${when(onset)}, and in `, strong(percent(after)), ` of ${BASKETS}.`];
  if (after === 0)
    return [`Gone since ${when(onset)}. It was in `, strong(percent(before)), ` of ${BASKETS}.`];
  return [
    `${after > before ? "Up" : "Down"} from ${percent(before)} of ${BASKETS} to `,
    strong(percent(after)),
    ` since ${when(onset)}.`,
    // The newest figure is news only if it differs.
    Math.abs(now - after) > Math.abs(after - before) / 5 && ` Lately ${percent(now)}.`,
  ];
}
