// An item's terms: the degree to which a quantity counts as each.
import { html, note, userText } from "../dom.js";
import { exact } from "../numbers.js";
import { plot, scale, stroke } from "./plot.js";

export function termsChart(item) {
  const [terms, peaks] = [item.terms.map(([name]) => name), item.terms.map(([, peak]) => peak)];
  if (terms.length === 1) return note("Its quantities are so alike that they all count as one.");
  const room = (peaks.at(-1) - peaks[0]) / 6;
  const places = peaks.map(scale(peaks[0] - room, peaks.at(-1) + room));
  // The first and the last term stay at 1 outwards.
  const owners = [0, ...peaks.keys(), peaks.length - 1];
  const shapes = terms.map((_, term) => {
    const outline = [0, ...places, 100].map((x, place) => [x, owners[place] === term ? 100 : 0]);
    return stroke(`term term-${term}`, [[0, 0], ...outline, [100, 0]]);
  });
  const xTicks = [];
  for (const [term, x] of places.entries()) {
    if (!xTicks.length || x - xTicks.at(-1)[0] >= 12) xTicks.push([x, exact(peaks[term])]);
  }
  const ending = (term) => (term === 0 ? " or less" : term === terms.length - 1 ? " or more" : "");
  const key = terms.map((name, term) =>
    html(
      `li.key.term-${term}`,
      {},
      html("b", {}, userText(name)),
      ` at ${exact(peaks[term])}${ending(term)}`,
    ),
  );
  return html(
    "div.terms",
    {},
    note("A quantity between two peaks counts partly as each."),
    html("ul", {}, key),
    plot({
      xTitle: "Quantity",
      yTitle: "Counts as",
      xTicks,
      yTicks: [0, 50, 100].map((tick) => [tick, `${tick}%`]),
      shapes,
    }),
  );
}
