// How times are written. A moment is a number in the baskets' order, or seconds on the job's wall clock.
import { job, rowsOf } from "./data.js";
import { exact } from "./numbers.js";

const [HOUR, DAY] = [3600, 86400];
const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

const dateOf = (moment) => new Date(1000 * moment);
const yearOf = (moment) => String(dateOf(moment).getUTCFullYear());
const monthOf = (moment) => `${MONTHS[dateOf(moment).getUTCMonth()]}\u00a0${yearOf(moment)}`;
const dayOf = (moment) => `${dateOf(moment).getUTCDate()}\u00a0${monthOf(moment)}`;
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
export const periodStart = writeStart;

export const periodName = (start) =>
  ["week", "quarter", "period"].includes(unit) ? `The ${unit} from ${writeStart(start)}` : writeStart(start);

// An onset is an estimate, so it is given to the day, unless the whole history is a matter of hours.
export const when = (moment) => (job.dated ? (unit === "hour" ? hourOf : dayOf) : exact)(moment);

// For a spreadsheet.
export const sortableMoment = (moment) =>
  job.dated ? dateOf(moment).toISOString().slice(0, -5).replace("T", " ") : moment;
