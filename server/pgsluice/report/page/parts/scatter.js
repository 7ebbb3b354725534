// The rules as dots: support across, confidence up, darker for more lift.
import { confidenceOf, groupedBy, supportOf } from "../data.js";
import { html, note } from "../dom.js";
import { inWords } from "../names.js";
import { exact, number, percent, ratio } from "../numbers.js";
import { explorable, plot, scale, stroke } from "./plot.js";

const SHADES = ["under 2", "2 to 5", "5 to 20", "20 or more"];
const shadeOf = ({ lift }) => (lift === null ? 1 : [2, 5, 20].filter((least) => lift >= least).length);

// Where several dots would overlap, the strongest rule stands for them.
function thinned(rules, placeOf) {
  const cells = groupedBy(rules, (rule) => {
    const [x, y] = placeOf(rule);
    return 1000 * Math.round(x) + Math.round(y / 2);
  });
  const strength = (rule) => rule.lift ?? rule.count;
  return [...cells.values()].map((cell) => cell.reduce((a, b) => (strength(b) > strength(a) ? b : a)));
}

function logTicks(low, high) {
  const powers = Array.from({ length: 13 }, (_, power) => 10 ** (power - 12));
  const within = (factors) =>
    powers
      .flatMap((power) => factors.map((factor) => factor * power))
      .filter((tick) => tick >= low && tick <= high);
  return [[1, 2, 3, 5, 7], [1, 2, 5], [1]].map(within).find((ticks) => ticks.length <= 6) ?? within([1]);
}

export function scatter(rules) {
  const supports = rules.map(supportOf);
  const low = supports.reduce((a, b) => Math.min(a, b)) / 1.25;
  const high = supports.reduce((a, b) => Math.max(a, b)) * 1.25;
  const logScale = scale(Math.log(low), Math.log(high));
  const placeOf = (rule) => [logScale(Math.log(supportOf(rule))), 100 * confidenceOf(rule)];
  const dots = thinned(rules, placeOf).sort((a, b) => supportOf(a) - supportOf(b));
  const shaded = groupedBy(dots, shadeOf);
  const chart = plot({
    xTitle: "Support, on a log scale",
    yTitle: "Confidence",
    xTicks: logTicks(low, high).map((tick) => [logScale(Math.log(tick)), `${exact(100 * tick)}%`]),
    yTicks: [0, 25, 50, 75, 100].map((tick) => [tick, `${tick}%`]),
    shapes: SHADES.map((_, shade) =>
      stroke(
        `dots shade-${shade}`,
        ...(shaded.get(shade) ?? []).map((rule) => [placeOf(rule), placeOf(rule)]),
      ),
    ),
  });
  const describe = (place) => {
    const rule = dots[place];
    const lift = rule.lift === null ? "" : `, lift ${ratio(rule.lift)}`;
    const measures = `: support ${percent(supportOf(rule))}, confidence ${percent(confidenceOf(rule))}${lift}.`;
    return [inWords(rule.antecedent), " ⇒ ", inWords(rule.consequent), measures];
  };
  const name = "Rules by support and confidence";
  const key = SHADES.map((text, shade) => html(`span.key.shade-${shade}`, {}, text));
  return html(
    "div.scatter",
    {},
    note(
      "Each dot is a rule. ",
      dots.length < rules.length &&
        `${number(dots.length)} dots stand for ${number(rules.length)} rules: of those that would overlap, the strongest.`,
    ),
    dots.some((rule) => rule.lift !== null) && note("Lift: ", key),
    explorable(chart, {
      name,
      points: dots.map(placeOf),
      describe,
      first: dots.length - 1,
      nearInHeight: true,
    }),
  );
}
