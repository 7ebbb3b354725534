"""Evidence weighed by customers: a customer's baskets are alike, so they are not so many independent draws.

A 2 × 2 table's count exceeds its mean by a sum over the baskets, of (in the group − the group's share) ×
(a hit − the hits' share). Those terms are added up by customer, and two things follow.

- No customer's square may be over an eighth of all their squares. What a few customers have beyond that
  limit, as by a standing order, is taken off the count.
- The squares of the customers' sums, over those of the baskets' terms, are the design effect by which a log
  p-value is divided (Rao and Scott, 1981). It is 1 where no customer comes twice.

A table costs the baskets of its four itemsets, and memory in step with the customers.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from pgsluice_miners.core import (
    Array,
    Ragged,
    Stride,
    Strings,
    distinct,
    inlined,
    kernel,
    stack_rows,
    workers,
)
from pgsluice_miners.core.arrays import batches
from pgsluice_miners.counts.counter import MOST_OCCURRENCES
from pgsluice_miners.counts.results import ALWAYS
from pgsluice_miners.stats.contrast import Contrast, log_chance

# It takes this many customers with one habit for all their baskets to count.
_FEW = 8


class Weighing(NamedTuple):
    """One entry for each of some tables."""

    share: Array  # of the group's hits that count
    design_effect: Array

    @classmethod
    def full(cls, tables: int) -> "Weighing":
        return cls(*np.ones((2, tables)))

    def take(self, at: Array) -> "Weighing":
        return Weighing(self.share[at], self.design_effect[at])

    def trimmed(self, contrast: Contrast) -> Contrast:
        return contrast._replace(group_hits=contrast.group_hits * self.share[:, None])

    def log_chance(self, contrast: Contrast) -> Array:
        logs: Array = log_chance(self.trimmed(contrast)) / self.design_effect
        return logs


class Side(NamedTuple):
    """For each of some tables, the baskets to which its group is confined."""

    since: Array
    segment: Array  # or -1 for all
    is_inside: bool = True  # else they are all the others


class Customers(NamedTuple):
    """Whose the baskets are. The first three have an entry for each basket, oldest first."""

    numbers: Array  # from 0
    times: Array
    segments: Array
    # For an itemset matrix: the places of the baskets that hold each, and a bound on how many those are.
    occurrences: Callable[[Array], Ragged]
    most_occurrences: Callable[[Array], Array]

    def weigh(self, itemsets: Sequence[Array], side: Side | None) -> Weighing:
        """For the four itemset matrices that a `Contrast` counts, in canonical form."""
        size = len(itemsets[0])
        since, segment, is_inside = side or Side(np.full(size, ALWAYS), np.full(size, -1))
        rows = stack_rows(*itemsets)
        is_empty = rows[:, 0] < 0
        costs = np.where(is_empty, 0, self.most_occurrences(rows)).reshape(4, size).sum(axis=0)
        order, out = np.lexsort((segment, since)), np.ones((size, 2))
        for part in batches(costs[order], MOST_OCCURRENCES):
            at = order[part]
            cells = (at[:, None] + size * np.arange(4)).ravel()
            picks = np.full(len(cells), -1)
            listed = rows[cells[~is_empty[cells]]]
            firsts, picks[~is_empty[cells]] = distinct(Strings.of_rows(listed))
            tables = at, picks.reshape(-1, 4), since[at], segment[at], is_inside
            workers.run(
                _weigh, costs[at].sum(), self.occurrences(listed[firsts]), tables, self[:3], out, each=1
            )
        # The order of a sum must not show.
        return Weighing(*out.round(6).T)


@inlined
def _is_on(side: Any, baskets: Any, place: int) -> bool:
    (since, segment, is_inside), (_, times, segments) = side, baskets
    is_on: bool = (times[place] >= since and (segment < 0 or segments[place] == segment)) == is_inside
    return is_on


@kernel
def _weigh(lists: Ragged, tables: Any, baskets: Any, out: Array, stride: Stride) -> None:
    """A table picks four of the lists, with -1 for all baskets. Those are not walked, but taken as sums."""
    (places, picks, since, segments, is_inside), customers = tables, baskets[0]
    # By customer: their baskets, and those of them on the side.
    own = np.zeros((2, customers.max() + 1))
    for customer in customers:
        own[0, customer] += 1
    sums, seen = np.empty(own.shape[1]), np.empty(own.shape[1], np.int32)
    marks, counts = np.full(own.shape[1], -1, np.int32), np.empty(4)
    all_squared, side_squared, product, on_side, known_side = (own[0] ** 2).sum(), 0.0, 0.0, 0.0, -1
    for table in range(stride[0], len(picks), stride[1]):
        side, pick = (since[table], segments[table], is_inside), picks[table]
        if pick[1] < 0 and (known_side < 0 or side[:2] != (since[known_side], segments[known_side])):
            own[1], known_side = 0, table
            for place in range(len(customers)):
                own[1, customers[place]] += _is_on(side, baskets, place)
            side_squared, product, on_side = (own[1] ** 2).sum(), (own[0] * own[1]).sum(), own[1].sum()
        is_confined = side[0] != ALWAYS or side[1] >= 0
        for cell in range(4):
            if pick[cell] < 0:
                counts[cell] = on_side if cell == 1 else len(customers)
                continue
            counts[cell] = lists.offsets[pick[cell] + 1] - lists.offsets[pick[cell]]
            if is_confined and cell < 2:
                for place in lists.values[lists.offsets[pick[cell]] : lists.offsets[pick[cell] + 1]]:
                    counts[cell] -= not _is_on(side, baskets, place)
        if counts[0] == 0:
            continue
        group, hits = counts[1] / counts[3], counts[2] / counts[3]
        terms = 1.0, -hits, -group, group * hits
        for_all, for_side = terms[3] * (pick[3] < 0), terms[1] * (pick[1] < 0)
        others = for_all**2 * all_squared + 2 * for_all * for_side * product + for_side**2 * side_squared
        met = 0
        for cell in range(4):
            if pick[cell] < 0:
                continue
            for place in lists.values[lists.offsets[pick[cell]] : lists.offsets[pick[cell] + 1]]:
                if is_confined and cell < 2 and not _is_on(side, baskets, place):
                    continue
                customer = np.uint32(customers[np.uint32(place)])
                if marks[customer] != table:
                    marks[customer], seen[met] = table, customer
                    sums[customer] = for_all * own[0, customer] + for_side * own[1, customer]
                    others -= sums[customer] ** 2
                    met += 1
                sums[customer] += terms[cell]
        surplus, squares = _limited(sums[seen[:met]], max(others, 0.0))
        count, (_, in_group, in_hits, total) = counts[0] - surplus, counts
        by_basket = (count * (1 - hits) ** 2 + (in_group - count) * hits**2) * (1 - group) ** 2
        by_basket += ((in_hits - count) * (1 - 2 * hits) + (total - in_group) * hits**2) * group**2
        out[places[table], 0] = max(count, 0) / counts[0]
        out[places[table], 1] = max(squares / max(by_basket, 1e-9), 1)


@kernel
def _limited(sums: Array, others: float) -> tuple[float, float]:
    """How far some customers' sums are above the limit, and the sum of all squares within it.

    `others` is the sum of the other customers' squares. The limit is never below one basket.
    """
    limit, beyond = np.inf, -1
    while True:
        squares, surplus, count = others, 0.0, 0
        for each in sums:
            if abs(each) <= limit:
                squares += each * each
            else:
                surplus, count = surplus + max(each - limit, 0), count + 1
        if count == beyond:
            return surplus, squares + count * limit**2
        limit, beyond = min(limit, max(np.sqrt(squares / max(_FEW - count, 1)), 1)), count
