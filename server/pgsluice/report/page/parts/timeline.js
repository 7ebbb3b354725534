// A subject's share of the baskets over time: small for lists, large for its own page.
import { countsOf, isSeasonal, job, membersOf } from "../data.js";
import { html, note } from "../dom.js";
import {
  partOf,
  periodEnd,
  periodLength,
  periodName,
  periods,
  periodUnit,
  timeTicks,
  when,
} from "../moments.js";
import { BASKET, BASKETS } from "../names.js";
import { capital, counted, exact, number, percent } from "../numbers.js";
import { canvas, explorable, labelAt, plot, roundTicks, scale, stroke } from "./plot.js";

const timeEnds = [periods[0]?.start, periodEnd(periods.at(-1)?.start)];
const across = scale(...timeEnds);
const acrossWithin = (moment) => Math.max(0, Math.min(100, across(moment)));

export const hasTimeline = (subject) => periods.length > 1 && countsOf(subject) !== undefined;

const sharesOf = (subject) => countsOf(subject).map((count, place) => count / periods[place].baskets);

const edgesOf = ({ start }) => [across(start), across(periodEnd(start))];

// A point is in the middle of its period.
const pointsOf = (shares, up) =>
  shares.map((share, place) => [
    edgesOf(periods[place]).reduce((left, right) => (left + right) / 2),
    up(share),
  ]);

// The first and the last place of each run of periods. Those without baskets have no row, and part the runs.
const runs = [];
for (const [place, { start }] of periods.entries()) {
  if (place && start - periodEnd(periods[place - 1].start) < periodLength / 2) runs.at(-1)[1] = place;
  else runs.push([place, place]);
}

export function toneOf(row) {
  if (row.onset === undefined) return "steady";
  return isSeasonal(row) ? "seasonal" : row.support_after > row.support_before ? "rising" : "falling";
}

function curve({ onset }, points) {
  // A line runs on to the outer edges of its first and its last period.
  const lines = runs.map(([first, last]) => [
    [edgesOf(periods[first])[0], points[first][1]],
    ...points.slice(first, last + 1),
    [edgesOf(periods[last])[1], points[last][1]],
  ]);
  return [
    stroke("area", ...lines.map((line) => [[line[0][0], 0], ...line, [line.at(-1)[0], 0]])),
    stroke("line", ...lines),
    onset !== undefined &&
      stroke(
        "onset",
        [0, 100].map((y) => [acrossWithin(onset), y]),
      ),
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

const partialPeriods = () => [periods[0], periods.at(-1)].filter(partOf);

const band = (period) => {
  const [left, right] = edgesOf(period);
  return stroke("partial", [
    [left, 0],
    [left, 100],
    [right, 100],
    [right, 0],
  ]);
};

const hasDegrees = (subject) => job.fuzzy && membersOf(subject).some(({ quantity }) => quantity);

function legend({ subject, onset }) {
  const said = [
    onset !== undefined && "The level lines are its share before and after the change.",
    partialPeriods().length > 0 && `A shaded ${periodUnit} is partial.`,
    runs.length > 1 && `A gap has no ${BASKETS}.`,
    hasDegrees(subject) && `A ${BASKET} counts in part if its quantity is near the edge of a range.`,
  ].filter(Boolean);
  return said.length > 0 && note(said.join(" "));
}

export function largeTimeline(row) {
  const [counts, shares, { onset }] = [countsOf(row.subject), sharesOf(row.subject), row];
  const ticks = roundTicks(Math.max(...shares, row.support_before ?? 0, row.support_after ?? 0) || 0.01);
  const up = scale(0, ticks.at(-1));
  const points = pointsOf(shares, up);
  const chart = plot({
    xTitle: job.dated ? capital(periodUnit) : job.time_column,
    yTitle: `Share of ${BASKETS}`,
    xTicks: timeTicks(...timeEnds).map(([moment, text]) => [across(moment), text]),
    yTicks: ticks.map((tick) => [up(tick), `${exact(100 * tick)}%`]),
    shapes: [partialPeriods().map(band), curve(row, points), onset !== undefined && levels(row, up)],
    labels: onset !== undefined && labelAt("onset", acrossWithin(onset), `Since ${when(onset)}`),
  });
  const describe = (place) => [
    `${periodName(periods[place].start)}: `,
    html("b", {}, percent(shares[place])),
    `, or ${hasDegrees(row.subject) ? "about " : ""}${number(Math.round(counts[place]))} of ${counted(periods[place].baskets, BASKET)}.`,
    partOf(periods[place]) && ` It is partial, ${partOf(periods[place])}.`,
  ];
  const name = `Share of ${BASKETS} by ${periodUnit}`;
  return html(
    `div.timeline.${toneOf(row)}`,
    {},
    explorable(chart, { name, points, describe, first: points.length - 1 }),
    legend(row),
  );
}
