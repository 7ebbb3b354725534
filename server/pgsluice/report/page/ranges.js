// The quantities of an insight in which they matter: plain ranges, in the place of terms.
import { membersOf, subjectsOf } from "./data.js";
import { labelOf, onLines, stacked, textOf, withQuantity } from "./names.js";
import { exact } from "./numbers.js";

function rangeInWords(low, high) {
  if (low === null) return high === null ? "" : `up to ${exact(high)}`;
  if (high === null) return `${exact(low)} or more`;
  return low === high ? exact(low) : `${exact(low)} to ${exact(high)}`;
}

// One for each item: those of the antecedent, and then those of the consequent.
export const rangesOf = (insight) =>
  subjectsOf(insight)
    .flatMap((side) => membersOf(side).map(({ item, term }) => ({ side, item, term })))
    .map((member, place) => ({
      ...member,
      range: rangeInWords(insight.quantity_from[place], insight.quantity_to[place]),
      usual: insight.usual_quantities[place],
    }));

const rangesOn = (row, side) => rangesOf(row).filter((each) => each.side === side);

// One side of any rule or finding.
export const sideShown = (row, side) =>
  row.quantity_from
    ? onLines(rangesOn(row, side).map(({ item, range }) => withQuantity(item, range)))
    : stacked(side);

export const sideText = (row, side) =>
  row.quantity_from
    ? rangesOn(row, side)
        .map(({ item, range }) => labelOf(item) + (range && `: ${range}`))
        .join(", ")
    : textOf(side);
