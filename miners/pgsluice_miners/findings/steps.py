"""Change points of greatest likelihood: where one step up or down in an itemset's rate fits its counts best.

A step is first looked for between periods, which takes one count of each itemset, and then narrowed down to
one time by a few more. Only counts are read, and those add up over sets of baskets.

>>> from pgsluice_miners.api import lines_of, mine_lines
>>> miner, results = mine_lines(lines_of([["tea"]] * 61 + [["jam"]] * 39), "up_to_date")
>>> counts, jam = miner.counted(results).counts, np.array([[0]])
>>> rises, falls = find_steps(counts, jam, counts.periods(4))
>>> narrowed(counts, rises, counts.periods(4)).tolist(), len(falls.rows)
([61], 0)
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from pgsluice_miners.core import Array, stack_rows
from pgsluice_miners.counts.counter import Strata
from pgsluice_miners.findings.counts import EMPTY, Counts
from pgsluice_miners.findings.pattern_counts import PatternCounts
from pgsluice_miners.findings.periods import Periods
from pgsluice_miners.findings.subsets import in_order
from pgsluice_miners.stats import correction
from pgsluice_miners.stats.contrast import Contrast, log_chance

# No smaller count can be significant.
LEAST = 4
# A change still holds while the newest baskets keep this much of it.
KEPT = 1 / 3
# A step of fewer standard deviations than this can't be significant.
_LEAST_DEVIATIONS = 3
# A spike is over within this share of the baskets.
_SPIKE = 1 / 16
# The level for a step's side conditions, which guard against one mistake and not against the search.
LOG_CLEAR = float(np.log(0.001))
# A further step must change the rate by so much against that just before it, and against that of all before
# it, each with this log-likelihood ratio. With the stretch just before, it has so many times its own baskets.
_AGAIN, _AGAIN_IN_ALL, _LOG_AGAIN, _STRETCH = 2, 1.5, 9, 2.5
_BATCH = 8192
_PROBES = 17


class Steps(NamedTuple):
    """Itemsets that all rise, or all fall. A step's *high side* is where its itemset is commoner."""

    rising: bool
    rows: Array
    place: Array  # the first period after the step, or the segment that it leads into
    high: Array  # baskets that hold the itemset on the high side
    total: Array  # and on both

    def take(self, at: Array) -> "Steps":
        return Steps(self.rising, *(column[at] for column in self[1:]))


def candidates(counts: PatternCounts, patterns: Array, strata: Strata, splits: int) -> Array:
    """Every item, these patterns, and the pairs that may have a step at one of so many splits of the strata.

    All are taken in any quantity. And each term that is a pattern.
    """
    items = np.flatnonzero(counts.item_counts >= LEAST)[:, None] + counts.counter.first_item
    factor = correction.for_changes(max(counts.item_count, 2), np.array([2]), max(splits, 1))[0]
    pairs = counts.item_pairs.stepping(strata, factor - correction.LOG_ALPHA)
    singles = patterns[(patterns >= 0).sum(axis=1) == 1]
    return in_order(stack_rows(items, pairs, counts.without_terms(patterns), singles))


def find_steps(counts: Counts, rows: Array, periods: Periods) -> tuple[Steps, Steps]:
    """The best step up of each of these itemsets and its best step down, if they are clear and lasting."""
    by_size = counts.count(EMPTY, strata=counts.by_size._replace(periods=periods.strata.periods))
    lines = by_size.reshape(len(periods.firsts), -1) @ counts.mean_sizes
    later = np.array([_from_each(each[None])[0, 1:-1] / each.sum() for each in (periods.baskets, lines)])
    found: dict[bool, list[tuple[Array, ...]]] = {True: [], False: []}
    for batch in np.array_split(rows, len(rows) // _BATCH + 1):
        after = _from_each(counts.count(batch, strata=periods.strata))
        total = after[:, :1]
        for rising, parts in found.items():
            # The high side is due its share of the lines, if that is more than its share of the baskets.
            # A change in basket size would otherwise pass for the step.
            shares = (later if rising else 1 - later).max(axis=0)
            high = after[:, 1:-1] if rising else total - after[:, 1:-1]
            at, cut = _best_cuts(high, total, shares, counts.baskets)
            cut = _latest(after[at], cut, shares, later, rising)
            lasting = _has_lasted(after[at], cut + 1, periods, rising)
            lasting &= _is_more_than_a_spike(after[at], cut + 1, periods, rising)
            at, cut = at[lasting], cut[lasting]
            parts.append((batch[at], cut + 1, high[at, cut], total[at, 0]))
    rises, falls = (Steps(way, *map(np.concatenate, zip(*found[way], strict=True))) for way in found)
    return rises, falls


def narrowed(counts: Counts, steps: Steps, periods: Periods) -> Array:
    """Each step's onset, as a place among the distinct times: the likeliest in the periods on either side."""
    times = counts.counter.times
    bounds = np.append(np.maximum(periods.firsts, 1), len(times) - 1)
    first, last = bounds[steps.place - 1], bounds[steps.place + 1]
    best: Array = bounds[steps.place]
    at = np.arange(len(best))
    while len(at):
        gap = np.maximum(-((first[at] - last[at]) // (_PROBES - 1)), 1)
        probes = np.minimum(first[at, None] + gap[:, None] * np.arange(_PROBES), last[at, None])
        probes = np.column_stack([probes, best[at]])
        rows = steps.rows[at].repeat(_PROBES + 1, 0)
        after = counts.count(rows, times[probes.ravel()]).reshape(probes.shape)
        total, later = steps.total[at, None], counts.baskets_from[probes]
        fit = table_log_ratio(after, later, total, counts.baskets)
        fit[(after * counts.baskets > total * later) != steps.rising] = 0
        best[at] = probes[np.arange(len(at)), fit.argmax(axis=1)]
        first[at], last[at] = np.maximum(best[at] - gap, first[at]), np.minimum(best[at] + gap, last[at])
        at = at[gap > 1]
    return best


def _from_each(by_period: Array) -> Array:
    """Counts from each period on, and a last column of zeros."""
    sums = np.zeros((len(by_period), by_period.shape[1] + 1))
    np.cumsum(by_period[:, ::-1], axis=1, out=sums[:, -2::-1])
    return sums


def log_ratio(count: Array, total: Array, share: Array) -> Array:
    """The log-likelihood ratio of `count` in `total`, against this share of it."""
    ratios: Array = special.rel_entr(count, total * share)
    ratios += special.rel_entr(total - count, total * (1 - share))
    return ratios


def table_log_ratio(count: Array, group: Array, hits: Array, baskets: int) -> Array:
    """The same for a 2 × 2 table against independence: `count` of the `hits` are in the `group`."""
    share = group / max(baskets, 1)
    ratios: Array = log_ratio(count, hits, share) + log_ratio(group - count, baskets - hits, share)
    return ratios


def least_excess(hits: Array, shares: Array, baskets: int) -> Array:
    """A group with this share of the baskets has no step unless its hits differ from their mean by more."""
    deviation = np.sqrt(hits * (1 - hits / max(baskets, 1))) * np.sqrt(shares * (1 - shares))
    excess: Array = _LEAST_DEVIATIONS * deviation + 0.5
    return excess


def _best_cuts(high: Array, total: Array, shares: Array, baskets: int) -> tuple[Array, Array]:
    """The itemsets that have a clear step, and the column of `high` with the best one."""
    # Pearson's statistic spares nearly all the logarithms.
    clear = high > total * shares + least_excess(total, shares, baskets)
    at = np.flatnonzero(clear.any(axis=1))
    row, cut = np.nonzero(clear[at])
    ratios = np.zeros((len(at), len(shares)))
    ratios[row, cut] = log_ratio(high[at[row], cut], total[at[row], 0], shares[cut])
    return at, ratios.argmax(axis=1)


def _latest(after: Array, cut: Array, shares: Array, later: Array, rising: bool) -> Array:
    """A further step the same way takes the place of the best, if it is large and beyond doubt.

    It is held against the stretch just before it, which must be more than a launch's first days. So what was
    launched last autumn, lay quiet, and has now taken off again, is known for that.
    """
    counts, each = after[:, 1:-1], np.arange(len(after))[:, None]

    def evidence(hits: Array, share: Array, factor: float) -> Array:
        high = counts if rising else hits - counts
        is_large = (high * (1 - share) >= factor * (hits - high) * share) & (share > 0) & (share < 1)
        high, hits, share = (np.broadcast_to(own, high.shape)[is_large] for own in (high, hits, share))
        ratios = np.zeros(is_large.shape)
        ratios[is_large] = log_ratio(np.clip(high, 0, hits), hits, share)
        return ratios

    stretch = np.maximum(_STRETCH * later[0], later[0] + 2 * _SPIKE)
    starts = np.maximum(np.searchsorted(-later[0], -stretch), cut[:, None])
    since = later[:, None] / later[:, starts]
    ratios = evidence(counts[each, starts], (since if rising else 1 - since).max(axis=0), _AGAIN)
    ratios *= (later[0, starts] - later[0] >= _SPIKE) & (
        evidence(after[:, :1], shares, _AGAIN_IN_ALL) >= _LOG_AGAIN
    )
    return np.where(ratios.max(axis=1, initial=0) >= _LOG_AGAIN, ratios.argmax(axis=1), cut)


def _has_lasted(after: Array, period: Array, periods: Periods, rising: bool) -> Array:
    """Whether no newest stretch, of a tenth or more of the baskets since the step, has clearly gone back."""
    later, since = _from_each(periods.baskets[None])[0], after[np.arange(len(after)), period]
    old, new = (after[:, 0] - since) / (later[0] - later[period]), since / later[period]
    due = (old + KEPT * (new - old))[:, None] * later
    back = (after < due if rising else after > due) & (later < later[period, None])
    back &= 10 * later >= later[period, None]
    back[back] = special.kl_div(after[back], due[back]) > -LOG_CLEAR
    lasted: Array = ~back.any(axis=1)
    return lasted


def _is_more_than_a_spike(after: Array, period: Array, periods: Periods, rising: bool) -> Array:
    """Whether a step is still clear without the short stretch of its high side that sold best.

    For a rise, that stretch must be over before the newer half of the baskets since the step.
    """
    later, each = _from_each(periods.baskets[None])[0], np.arange(len(after))
    since, baskets_since = after[each, period], later[period]
    sides = [(after[:, 0] - since, later[0] - baskets_since), (since, baskets_since)]
    (low, low_baskets), (high, high_baskets) = sides if rising else sides[::-1]
    half = np.searchsorted(-later, -baskets_since / 2, "right") - 1
    limits = (period[:, None], half[:, None]) if rising else (0, period[:, None])
    ends = np.searchsorted(-later, _SPIKE * later[0] - later, "right") - 1
    starts, ends = (np.clip(bound, *limits) for bound in (np.arange(len(later)), ends))
    inside = np.take_along_axis(after, starts, 1) - np.take_along_axis(after, ends, 1)
    baskets = later[starts] - later[ends]
    peak = (inside - baskets * (low / low_baskets)[:, None]).argmax(axis=1)
    high, high_baskets = high - inside[each, peak], high_baskets - baskets[each, peak]
    table = high, high_baskets, high + low, high_baskets + low_baskets
    clear: Array = log_chance(Contrast(*(column[:, None] for column in table))) <= LOG_CLEAR
    return clear
