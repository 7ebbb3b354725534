// A subject's share of the baskets over time: small for lists, large for its own page.
import { countsOf } from "../data.js";
import { html } from "../dom.js";
import { periodLength, periodName, periodStart, periods, periodUnit, when } from "../moments.js";
import { BASKET, BASKETS } from "../names.js";
import { counted, exact, number, percent } from "../numbers.js";
import { canvas, explorable, labelAt, plot, roundTicks, scale, stroke } from "./plot.js";

const across = scale(periods[0]?.start, periods.at(-1)?.start + periodLength);
const acrossWithin = (moment) => Math.max(0, Math.min(100, across(moment)));

export const hasTimeline = (subject) => periods.length > 1 && countsOf(subject) !== undefined;

const sharesOf = (subject) => countsOf(subject).map((count, place) => count / periods[place].baskets);

const pointsOf = (shares, up) =>
  shares.map((share, place) => [across(periods[place].start + periodLength / 2), up(share)]);

// A trend or decline has an onset. An up-to-date rule has the start of its lifetime.
const markOf = (row) => row.onset ?? row.since ?? null;

const toneOf = (row) =>
  row.onset === undefined ? "steady" : row.support_after > row.support_before ? "rising" : "falling";

function curve(row, points) {
  const x = markOf(row) !== null && acrossWithin(markOf(row));
  // A point is in the middle of its period, and the line runs on to the ends of the first and the last.
  const line = [[0, points[0][1]], ...points, [100, points.at(-1)[1]]];
  return [
    stroke("area", [[0, 0], ...line, [100, 0]]),
    stroke("line", line),
    x !== false &&
      stroke("onset", [
        [x, 0],
        [x, 100],
      ]),
  ];
}

// Each has its own scale, from 0 to its highest share.
export function smallTimeline(row) {
  const shares = sharesOf(row.subject);
  const top = Math.max(...shares);
  const name = `Share of ${BASKETS} by ${periodUnit}, at most ${percent(top)}`;
  const drawn = canvas(curve(row, pointsOf(shares, scale(0, 1.05 * top || 1))));
  return html(`span.spark.${toneOf(row)}`, { role: "img", "aria-label": name }, drawn);
}

function levels({ onset, support_before: before, support_after: after }, up) {
  const x = acrossWithin(onset);
  return stroke(
    "level",
    [
      [0, up(before)],
      [x, up(before)],
    ],
    [
      [x, up(after)],
      [100, up(after)],
    ],
  );
}

export function largeTimeline(row) {
  const [counts, shares, mark] = [countsOf(row.subject), sharesOf(row.subject), markOf(row)];
  const ticks = roundTicks(Math.max(...shares, row.support_before ?? 0, row.support_after ?? 0) || 0.01);
  const up = scale(0, ticks.at(-1));
  const points = pointsOf(shares, up);
  // By time and not by row, or the labels would crowd where periods without baskets leave a gap.
  const marked = [];
  for (const { start } of periods) {
    if (!marked.length || (across(start) - across(marked.at(-1)) >= 22 && across(start) < 95))
      marked.push(start);
  }
  const chart = plot({
    xTicks: marked.map((start) => [across(start), periodStart(start)]),
    yTicks: ticks.map((tick) => [up(tick), `${exact(100 * tick)}%`]),
    shapes: [curve(row, points), row.onset !== undefined && levels(row, up)],
    labels: mark !== null && labelAt("onset", acrossWithin(mark), `Since ${when(mark)}`),
  });
  const describe = (place) => [
    `${periodName(periods[place].start)}: `,
    html("b", {}, percent(shares[place])),
    `, or ${number(counts[place])} of ${counted(periods[place].baskets, BASKET)}.`,
  ];
  const name = `Share of ${BASKETS} by ${periodUnit}`;
  return html(
    `div.timeline.${toneOf(row)}`,
    {},
    explorable(chart, { name, points, describe, first: points.length - 1 }),
  );
}
