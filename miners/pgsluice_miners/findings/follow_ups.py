"""Follow-ups: customers who bought one item go on to buy another for the first time, as ink after a printer.

This is the log-rank test (Mantel, 1966). In each period, the follower's first purchases are shared out over
the visits of all who have not bought it yet, in proportion to how much is bought at each. What falls to
those who already have the item is the expected number. So neither the follower's season or launch, nor
customers who buy everything, make a follow-up. Each customer counts once.

A first pass over each customer's pairs of first purchases keeps each item's most promising followers. It
costs the sum of the squares of the customers' numbers of items, and memory in step with the lines.
"""

from collections.abc import Callable
from math import log
from typing import Any, NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Ragged, Stride, kernel, offsets_of, workers
from pgsluice_miners.findings.pattern_counts import PatternCounts
from pgsluice_miners.findings.subsets import first_of_each
from pgsluice_miners.findings.visits import Visits
from pgsluice_miners.options.shape import ITEM
from pgsluice_miners.stats import correction
from pgsluice_miners.stats.ranking import MOST_SHOWN, diverse_order
from pgsluice_miners.stats.tails import log_tail, p_values

_LEAST_CUSTOMERS = 5
# Those who have the item must take up the follower this many times as readily as the others.
_LEAST_RATIO = 2
# A visit's chances are only roughly in proportion to its size, so the test concedes this ratio.
_ALLOWANCE = 1.2
# Days are joined into periods of about this many visits. Among fewer, a visit is compared with itself.
_PERIOD_VISITS = 50
# The first pass knows only so many periods, and keeps so many followers of an item, and so many in all.
_ROUGH_PERIODS, _FOLLOWERS, _MOST_TESTED = 16, 20, 10_000
# It passes over a customer with more items than this, such as the one account of all guests.
_MOST_ITEMS = 3000
# The share of its strength by which a pair ranks if it comes in either order.
_EITHER_WAY = 0.1


class FollowUps(NamedTuple):
    """One entry for each, the best first."""

    rows: Array  # the item, and its follower
    customers: Array  # who first bought the follower on a later day than the item
    item_customers: Array  # all who bought the item
    expected_customers: Array
    median_days: Array
    p_value: Array  # corrected

    @property
    def measures(self) -> dict[str, Array]:
        return {
            "confidence": self.customers / self.item_customers,
            "lift": self.customers / self.expected_customers,
        }


def find_follow_ups(counts: PatternCounts, days_of: Callable[[Array], Array]) -> FollowUps:
    """There are none without customers and a time. `days_of` gives the days of some times."""
    members = np.flatnonzero(counts.roles == ITEM) + counts.counter.first_item
    if counts.customers is None or len(members) < 2 or len(counts.counter.times) < 2:
        return FollowUps(np.zeros((0, 2), np.int32), *np.zeros((2, 0), np.int64), *np.zeros((3, 0)))
    visits = Visits.of(
        counts.customers.numbers,
        days_of(counts.customers.times),
        counts.customers.occurrences(members[:, None]),
    )
    _, day_of, per_day = np.unique(visits.days, return_inverse=True, return_counts=True)
    before = offsets_of(per_day)[day_of]
    # One test for each direction of each pair.
    log_alpha = correction.LOG_ALPHA - log(len(members) * (len(members) - 1))
    pairs = _promising(visits, before * _ROUGH_PERIODS // len(before), -log_alpha / 4)
    pairs = pairs[counts.hold_targets(members[pairs[:, 1:]])]

    periods = np.unique(before // _PERIOD_VISITS, return_inverse=True)[1]
    totals = np.column_stack([np.bincount(periods, each) for each in visits.activity.T])
    tallies = np.zeros((len(pairs), 4))
    by_follower = Ragged.of_pairs(pairs[:, 1], np.arange(len(pairs)), len(members))
    queries = np.ascontiguousarray(pairs[:, 0]), by_follower
    workers.run(_tally, len(visits.firsts.values), visits, (periods, totals), queries, tallies)
    count, expected, (buyers, total) = (
        tallies[:, 0],
        tallies[:, 1:3].max(axis=1).round(9),
        visits.firsts.lengths[pairs.T],
    )
    mean = total * _ALLOWANCE * expected / (total + (_ALLOWANCE - 1) * expected)
    strength = log_alpha - log_tail(count, mean, total, mean * (1 - mean / total))
    is_large = count * (total - expected) >= _LEAST_RATIO * expected * (total - count)

    at = np.flatnonzero((strength >= 0) & is_large)
    at = at[np.argsort(-strength[at], kind="stable")]
    at = at[first_of_each(pairs[at])]
    # What as many buy the other way round is a shared taste, and says less of what comes next.
    one_way = np.maximum((count[at] - tallies[at, 3]) / (count[at] + tallies[at, 3]), _EITHER_WAY)
    at = at[diverse_order(pairs[at], strength[at] * one_way)][:MOST_SHOWN]
    gaps = np.array([_median_days(visits, *pair) for pair in pairs[at].tolist()])
    p_value = p_values(correction.LOG_ALPHA - strength[at])
    return FollowUps(members[pairs[at]], count[at].astype(np.int64), buyers[at], expected[at], gaps, p_value)


def _median_days(visits: Visits, item: int, follower: int) -> float:
    one, other = visits.firsts.row(item), visits.firsts.row(follower)
    _, at, then = np.intersect1d(visits.customers[one], visits.customers[other], True, return_indices=True)
    gaps = visits.days[other[then]] - visits.days[one[at]]
    return float(np.median(gaps[gaps > 0]))


def _promising(visits: Visits, periods: Array, least: float) -> Array:
    """Pairs of an item and a follower whose log-likelihood ratio is roughly `least` or more."""
    items = np.flatnonzero(visits.firsts.lengths >= _LEAST_CUSTOMERS)
    firsts, bought = visits.firsts.take(items), offsets_of(visits.activity[:, 1].astype(np.int64))
    cells = firsts.owners().astype(np.int64) * _ROUGH_PERIODS + periods[firsts.values]
    taken_up = np.bincount(cells, minlength=len(items) * _ROUGH_PERIODS).astype(np.float32)
    shares = visits.activity[:, 0] / np.maximum(np.bincount(periods, visits.activity[:, 0]), 1)[periods]
    rough = periods, shares, taken_up.reshape(-1, _ROUGH_PERIODS), bought
    found = np.zeros((len(items), _FOLLOWERS), np.int32), np.zeros((len(items), _FOLLOWERS), np.float32)
    news = firsts.transposed(len(periods))
    workers.run(_scan, len(firsts.values), visits._replace(firsts=firsts), news, rough, least, found)
    item, place = np.nonzero(found[1])
    follower = found[0][item, place]
    best = np.lexsort((follower, item, -found[1][item, place]))[:_MOST_TESTED]
    pairs: Array = items[np.column_stack([item, follower])[best]]
    return pairs


@kernel
def _scan(visits: Visits, news: Ragged, rough: Any, least: float, found: Any, stride: Stride) -> None:
    """`news` has each visit's first purchases. Who had the follower before the item is not left out."""
    (periods, shares, taken_up, bought), (followers, scores), firsts = rough, found, visits.firsts
    # By follower: the customers who tried it later, and the ones who did at once.
    row, seen = np.zeros((2, len(taken_up)), np.int32), np.empty(len(taken_up) + 1, np.uint32)
    exposed, entries = np.empty(_ROUGH_PERIODS), np.empty((len(visits.ends), 3), np.int64)
    later_counts, at_once_counts = row[0], row[1]
    for item in range(stride[0], len(taken_up), stride[1]):
        exposed[:], met, returning = 0, 0, 0
        for visit in firsts.values[firsts.offsets[item] : firsts.offsets[item + 1]]:
            end = visits.ends[visits.customers[visit]]
            if end == visit + 1 or bought[end] - bought[visit] > _MOST_ITEMS:
                continue
            for later in range(visit + 1, end):
                exposed[periods[later]] += shares[later]
            for column, start in enumerate((visit + 0, visit + 1, end)):
                entries[returning, column] = news.offsets[start]
            returning += 1
        for first, first_later, end in entries[:returning]:
            for entry in range(np.uint64(first), np.uint64(first_later)):
                at_once_counts[np.uint32(news.values[entry])] += 1
            for entry in range(np.uint64(first_later), np.uint64(end)):
                other = seen[np.uint64(met)] = np.uint32(news.values[entry])
                later_counts[other] += 1
                met += later_counts[other] == _LEAST_CUSTOMERS
        floor = least
        for other in seen[:met]:
            count, at_once = float(later_counts[other]), at_once_counts[other]
            mean = 1e-9
            for period in range(_ROUGH_PERIODS):
                mean += exposed[period] * taken_up[other, period]
            # A customer's visits count only until they have the follower.
            mean *= 1 - (at_once + count / 2) / returning
            # Pearson's statistic is no less than the ratio, and takes no logarithm.
            if count <= mean or (count - mean) ** 2 < 2 * floor * mean:
                continue
            score = count * log(count / mean) - count + mean
            if score > floor:
                place = scores[item].argmin()
                followers[item, place], scores[item, place] = other, score
                floor = max(least, scores[item].min())
        # After few entries, it is quicker to walk them again than to clear the row.
        if 16 * (entries[:returning, 2] - entries[:returning, 0]).sum() > len(taken_up):
            row.fill(0)
            continue
        for first, _, end in entries[:returning]:
            for other in news.values[first:end]:
                later_counts[other] = at_once_counts[other] = 0


@kernel
def _tally(visits: Visits, by_period: Any, queries: Any, out: Array, stride: Stride) -> None:
    """For each pair: its customers, those expected by each measure of activity, and those in reverse."""
    (periods, totals), (items, by_follower), firsts = by_period, queries, visits.firsts
    taken_at = np.full(len(visits.ends), len(periods), np.int64)  # by customer: where they first bought it
    for follower in range(stride[0], len(firsts.offsets) - 1, stride[1]):
        pairs = by_follower.values[by_follower.offsets[follower] : by_follower.offsets[follower + 1]]
        if len(pairs) == 0:
            continue
        own, taken_up = (
            firsts.values[firsts.offsets[follower] : firsts.offsets[follower + 1]],
            np.zeros(len(totals)),
        )
        rates = totals.copy()
        for visit in own:
            taken_at[visits.customers[visit]] = visit
            taken_up[periods[visit]] += 1
            for later in range(visit + 1, visits.ends[visits.customers[visit]]):
                for measure in range(2):
                    rates[periods[later], measure] -= visits.activity[later, measure]
        for period in range(len(rates)):
            for measure in range(2):
                rates[period, measure] = taken_up[period] / max(rates[period, measure], 1)
        for pair in pairs:
            for visit in firsts.values[firsts.offsets[items[pair]] : firsts.offsets[items[pair] + 1]]:
                taken, end = taken_at[visits.customers[visit]], visits.ends[visits.customers[visit]]
                out[pair, 0] += visit < taken < end
                out[pair, 3] += taken < visit
                for later in range(visit + 1, min(taken + 1, end)):
                    for measure in range(2):
                        out[pair, 1 + measure] += (
                            rates[periods[later], measure] * visits.activity[later, measure]
                        )
        for visit in own:
            taken_at[visits.customers[visit]] = len(periods)
