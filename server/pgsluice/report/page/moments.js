// How times are written. A moment is a number in the baskets' order, or seconds on the job's wall clock.
import { job, rowsOf } from "./data.js";
import { exact } from "./numbers.js";

const [HOUR, DAY] = [3600, 86400];
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

const dateOf = (moment) => new Date(1000 * moment);
const yearOf = (moment) => String(dateOf(moment).getUTCFullYear());
const monthOf = (moment) => `${MONTHS[dateOf(moment).getUTCMonth()]}\u00a0${yearOf(moment)}`;
const dayOf = (moment) => `${dateOf(moment).getUTCDate()}\u00a0${monthOf(moment)}`;
const shortDayOf = (moment) => `${dateOf(moment).getUTCDate()}\u00a0${MONTHS[dateOf(moment).getUTCMonth()]}`;
const hourOf = (moment) => `${dayOf(moment)}, ${String(dateOf(moment).getUTCHours()).padStart(2, "0")}:00`;

export const minuteOf = (moment) => `${dayOf(moment)}, ${dateOf(moment).toISOString().slice(-13, -8)}`;

export const periods = rowsOf("periods");

// Periods without baskets have no row, so the shortest gap is a period's length.
const gaps = periods.slice(1).map((period, place) => period.start - periods[place].start);
export const periodLength = Math.min(...gaps.filter((gap) => gap > 0));

// The longest that each can be, its name, and how its start is written.
const UNITS = [
  [22 * HOUR, "hour", hourOf],
  [6 * DAY, "day", dayOf],
  [27 * DAY, "week", dayOf],
  [88 * DAY, "month", monthOf],
  [364 * DAY, "quarter", monthOf],
  [3000 * DAY, "year", yearOf],
];
const [, unit, writeStart] = (job.dated && UNITS.find(([longest]) => periodLength <= longest)) || [
  0,
  "period",
  job.dated ? dayOf : exact,
];

export const periodUnit = unit;

export const periodName = (start) =>
  ["week", "quarter", "period"].includes(unit) ? `The ${unit} from ${writeStart(start)}` : writeStart(start);

// An onset is an estimate, so it is given to the day, unless the whole history is a matter of hours.
export const when = (moment) => (job.dated ? (unit === "hour" ? hourOf : dayOf) : exact)(moment);

const afterMonths = (moment, months) =>
  dateOf(moment).setUTCMonth(dateOf(moment).getUTCMonth() + months) / 1000;

export function periodEnd(start) {
  const months = { month: 1, quarter: 3, year: 12 }[unit];
  return months ? afterMonths(start, months) : start + periodLength;
}

// What a period may lack at one end and still be whole. A date, or a whole number, stands for all up to the next.
const slack = job.dated
  ? unit === "hour"
    ? HOUR / 4
    : DAY
  : Math.max(periodLength / 7, Number.isInteger(job.newest));

// How far the data reach into the first or the last period, if they cover only a part of it.
export function partOf({ start }) {
  // After an upgrade, a job knows its span only once it has run.
  if (job.newest === null) return false;
  if (periodEnd(start) - job.newest > slack) return `up to ${when(job.newest)}`;
  return job.oldest - start >= slack && `from ${when(job.oldest)}`;
}

// Steps between round times: in seconds, and then in months.
const TICK_STEPS = [
  ...[1, 3, 6, 12].map((hours) => [hours * HOUR, (at) => (at % DAY ? hourOf(at).slice(-5) : shortDayOf(at))]),
  ...[1, 2, 7].map((days) => [days * DAY, shortDayOf]),
];
const TICK_MONTHS = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 2400, 6000, 12000, 24000];
const MOST_TICKS = 7;

const multiples = (step, low, high) =>
  Array.from(
    { length: Math.floor(high / step) - Math.ceil(low / step) + 1 },
    (_, count) => (Math.ceil(low / step) + count) * step,
  );

// Round moments between two others, each with its label.
export function timeTicks(low, high) {
  const fits = (step, length = high - low) => length / step < MOST_TICKS;
  if (!job.dated) {
    const step = [1, 2, 5, 10].map((each) => each * 10 ** Math.floor(Math.log10((high - low) / MOST_TICKS)));
    return multiples(
      step.find((each) => fits(each)),
      low,
      high,
    ).map((at) => [at, exact(at)]);
  }
  const [step, write] = TICK_STEPS.find(([each]) => fits(each)) ?? [];
  // Weeks start on a Monday, as 5 January 1970 was one.
  if (step)
    return multiples(step, low - 4 * DAY, high - 4 * DAY).map((at) => [at + 4 * DAY, write(at + 4 * DAY)]);
  const [first, last] = [low - 1, high].map(
    (at) => 12 * dateOf(at).getUTCFullYear() + dateOf(at).getUTCMonth(),
  );
  const months = TICK_MONTHS.find((each) => fits(each, last - first));
  return multiples(months, first + 1, last)
    .map((month) => afterMonths(0, month - 12 * 1970))
    .map((at) => [at, months < 12 ? monthOf(at) : yearOf(at)]);
}

// For a spreadsheet.
export const sortableMoment = (moment) =>
  job.dated ? dateOf(moment).toISOString().slice(0, -5).replace("T", " ") : moment;
