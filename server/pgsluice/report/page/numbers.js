// How figures are written: with the digits that a reader can use.

const withDecimals = (digits) =>
  new Intl.NumberFormat("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }).format;
const [whole, tenths, hundredths] = [0, 1, 2].map(withDecimals);
const upToTenths = new Intl.NumberFormat("en", { maximumFractionDigits: 1 }).format;
const twoDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 2 }).format;

export const exact = new Intl.NumberFormat("en", { maximumSignificantDigits: 15 }).format;

export const number = (value) => {
  const size = Math.abs(value);
  return (size >= 100 ? whole : size >= 1 ? upToTenths : twoDigits)(value);
};

export const money = (value) => (Math.abs(value) >= 10 ? whole : hundredths)(value);

export const ratio = (value) => `${(value >= 10 ? whole : value >= 0.1 ? tenths : twoDigits)(value)}×`;

// Only all is 100%, and only none is 0%.
export function percent(share) {
  const value = 100 * share;
  if (share === 0 || share === 1) return `${value}%`;
  if (value < 0.01) return "<0.01%";
  if (value >= 99.95) return ">99.9%";
  return `${(value < 0.095 ? hundredths : value < 9.95 || value > 99 ? tenths : whole)(value)}%`;
}

export const plural = (noun) => (noun.endsWith("y") ? `${noun.slice(0, -1)}ies` : `${noun}s`);

export const counted = (count, noun) => `${number(count)} ${count === 1 ? noun : plural(noun)}`;

// A job's lists of findings end here, so one of this length is only the top of what was found.
export const FULL_LIST = 1000;

export const howMany = (count) => (count === FULL_LIST ? `${number(count)}+` : number(count));

// An entry for `figures`, unless there are none.
export const tally = (count, one, many = plural(one)) =>
  count > 0 && [number(count), count === 1 ? one : many];

export const capital = (text) => text[0].toUpperCase() + text.slice(1);
