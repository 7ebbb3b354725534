"""Trends and declines: itemsets that have become more or less common, and still are.

Every item and pattern is counted once by period, and so is each pair that a search of all pairs puts forward.
Only those with a clear step are tested. In the fuzzy kinds, items are taken in any quantity, and a term is
named only where an item's quantities have shifted.

>>> from pgsluice_miners.api import lines_of, mine_lines
>>> miner, results = mine_lines(lines_of([["tea"]] * 60 + [["jam"]] * 40), "up_to_date")
>>> counted = miner.counted(results)
>>> trends, declines = find_changes(counted.counts)
>>> counted.names[trends.rows[:, 0]].tolist(), trends.onset.tolist(), declines.support_now.tolist()
(['jam'], [60], [0.0])
"""

from typing import NamedTuple, Protocol

import numpy as np

from pgsluice_miners.core import Array, Dictionary, Strings
from pgsluice_miners.findings.counts import Counts
from pgsluice_miners.findings.parts import ItemsetParts, Parts
from pgsluice_miners.findings.pattern_counts import PatternCounts
from pgsluice_miners.findings.periods import Periods
from pgsluice_miners.findings.step_tests import AtOnsets, StepTests
from pgsluice_miners.findings.steps import KEPT, LEAST, Steps, candidates, find_steps, narrowed
from pgsluice_miners.findings.subsets import first_of_each
from pgsluice_miners.stats import correction
from pgsluice_miners.stats.ranking import MOST_SHOWN, diverse_order
from pgsluice_miners.stats.tails import p_values

# "Now" is this share of the baskets, or as many as put the change this many standard deviations from none.
_NOW, _NOW_DEVIATIONS = 1 / 20, 4


class Changes(NamedTuple):
    """One entry for each, the best first."""

    rows: Array  # an itemset matrix
    onset: Array  # a time
    support_before: Array
    support_after: Array  # from the onset on
    support_now: Array  # in the newest baskets: at most half of those from the onset on
    p_value: Array  # of its weakest test, corrected

    def take(self, at: Array | slice) -> "Changes":
        return Changes(*(column[at] for column in self))


class ChangeSearch(Protocol):
    """What is looked at for changes: itemsets, or graph patterns."""

    def candidates(self) -> Array: ...

    def parts(self, steps: Steps) -> Parts: ...

    def order(self, rows: Array, worth: Array) -> Array:
        """The places of those to show, the best first."""


class _Itemsets(NamedTuple):
    counts: PatternCounts

    def candidates(self) -> Array:
        periods = self.counts.periods(LEAST)
        return candidates(self.counts, self.counts.patterns.rows, periods.strata, len(periods.firsts) - 1)

    def parts(self, steps: Steps) -> Parts:
        return ItemsetParts(self.counts, steps)

    def order(self, rows: Array, worth: Array) -> Array:
        """An item has one row: in any quantity if that has changed, else with the term that changed most."""
        items = self.counts.items(rows)
        order = np.lexsort((-worth, rows[:, 0] < self.counts.counter.first_item))
        order = order[first_of_each(items[order])]
        return order[diverse_order(items[order], worth[order])]


def find_changes(counts: PatternCounts) -> tuple[Changes, Changes]:
    """The trends and the declines among itemsets."""
    return search_changes(counts, _Itemsets(counts))


def search_changes(counts: Counts, search: ChangeSearch) -> tuple[Changes, Changes]:
    """The trends and the declines. There are none unless the baskets differ in time."""
    if len(counts.counter.times) < 2 or len((periods := counts.periods(LEAST)).firsts) < 2:
        none = Changes(np.zeros((0, 1), np.int32), np.zeros(0, np.int64), *np.zeros((4, 0)))
        return none, none
    trends, declines = (
        _ranked(counts, search, steps, periods) for steps in find_steps(counts, search.candidates(), periods)
    )
    return _not_undone(trends, declines), _not_undone(declines, trends)


def _ranked(counts: Counts, search: ChangeSearch, steps: Steps, periods: Periods) -> Changes:
    """The steps that pass their tests and still hold, those that move the largest share of baskets first."""
    tests = StepTests(counts, steps, AtOnsets(counts, periods), search.parts(steps))
    times = counts.counter.times
    at = tests.passing(np.arange(len(steps.rows)))
    rows, onset = steps.rows[at], narrowed(counts, steps.take(at), periods)

    def count_from(start: Array) -> Array:
        return counts.degrees(rows, times[start])[:, 0] / counts.unit

    later, since = counts.baskets_from[onset], count_from(onset)
    before, after = (count_from(0 * onset) - since) / (counts.baskets - later), since / later
    sign = 1 if steps.rising else -1
    gap = np.maximum(sign * (after - before), 1e-12)
    variance = np.maximum(before * (1 - before), after * (1 - after))
    newest = np.maximum(_NOW * counts.baskets, _NOW_DEVIATIONS**2 * variance / gap**2)
    start = counts.start_of_newest(np.minimum(newest, later / 2).astype(np.int64))
    now = count_from(start) / counts.baskets_from[start]
    found = Changes(
        rows, times[onset], before, after, now, p_values(correction.LOG_ALPHA - tests.evidence.strength[at])
    )

    held = np.flatnonzero((sign * (now - before) >= KEPT * gap) & (sign * (after - before) > 0))
    # A change seen in few baskets is likely to be overstated, so it counts for less.
    error = np.sqrt(variance * (1 / later + 1 / (counts.baskets - later)))
    worth = np.minimum(gap, sign * (now - before)) * gap / (gap + _NOW_DEVIATIONS * error)
    # A change after a long time is news. An early one is history.
    worth *= np.sqrt(1 - later / counts.baskets)
    kept, worth = tests.absorb(at[held], worth[held])
    found, worth = found.take(held[kept]), worth[kept]
    return found.take(search.order(found.rows, worth))


def _not_undone(changes: Changes, opposite: Changes) -> Changes:
    """Of a rise and a fall of one itemset, only the later one stands."""
    places = Dictionary(Strings.of_rows(opposite.rows)).find(Strings.of_rows(changes.rows))
    undone = (places >= 0) & (np.append(opposite.onset, 0)[places] > changes.onset)
    return changes.take(~undone).take(slice(MOST_SHOWN))
