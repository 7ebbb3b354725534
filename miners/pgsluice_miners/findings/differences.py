"""Differences: itemsets that are more or less common in one segment than in all other baskets.

A difference is a step from the rest to the segment, and passes the same tests as a step in time. Each
candidate is counted once by segment, and only those that stand out somewhere are tested.
"""

from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Strings, distinct
from pgsluice_miners.counts.counter import Strata
from pgsluice_miners.counts.results import ALWAYS
from pgsluice_miners.findings.counts import BY_SEGMENT, MOST_CELLS
from pgsluice_miners.findings.customers import Side
from pgsluice_miners.findings.parts import ItemsetParts
from pgsluice_miners.findings.pattern_counts import PatternCounts
from pgsluice_miners.findings.step_tests import StepTests
from pgsluice_miners.findings.steps import Steps, candidates, least_excess, table_log_ratio
from pgsluice_miners.options.tuning import smallest_group
from pgsluice_miners.stats import correction
from pgsluice_miners.stats.contrast import Contrast, log_chance
from pgsluice_miners.stats.ranking import MOST_SHOWN, diverse_order
from pgsluice_miners.stats.tails import p_values


class Differences(NamedTuple):
    """One entry for each, the best first."""

    rows: Array  # an itemset matrix
    segment: Array
    counts: Array  # as they are published, in the segment
    baskets: Array
    rest_counts: Array  # and in all other baskets
    rest_baskets: Array
    p_value: Array  # of its weakest test, corrected


class _InSegments:
    """The `Splits` into a segment and the rest."""

    strata = BY_SEGMENT

    def __init__(self, counts: PatternCounts) -> None:
        self._counts, self.baskets = counts, counts.counter.segment_counts
        self.count = len(self.baskets) - 1

    def counts(self, rows: Array, places: Array, strata: Strata) -> tuple[Array, Array]:
        return self._counts.count(rows, ALWAYS, strata, places), self._counts.count(rows, ALWAYS, strata)

    def side(self, places: Array) -> Side:
        return Side(np.full(len(places), ALWAYS), places)

    def inside(self, places: Array) -> Array:
        chosen: Array = np.arange(len(self.baskets)) == places[:, None]
        return chosen

    def usable(self, contrast: Contrast) -> Contrast:
        return contrast

    def groups(self, places: Array) -> Array:
        return places


def find_differences(counts: PatternCounts, patterns: Array) -> Differences:
    """Among all items, all pairs and these patterns."""
    splits, found = _InSegments(counts), []
    rows = candidates(counts, patterns, BY_SEGMENT, splits.count)
    batches = np.array_split(rows, len(rows) * len(splits.baskets) // MOST_CELLS + 1)
    more, *columns, logs = map(
        np.concatenate, zip(*(_standing_out(counts, part) for part in batches), strict=True)
    )
    for rising in (True, False):
        steps = Steps(rising, *(column[more == rising] for column in columns))
        tests = StepTests(counts, steps, splits, ItemsetParts(counts, steps))
        at = tests.passing(tests.evidence.note(np.arange(len(steps.rows)), logs[more == rising]))
        kept, worth = tests.absorb(at, tests.evidence.strength[at])
        # What sells more in one segment sells less in another, and the first says it better.
        at, worth = at[kept], worth[kept] / (1 if rising else 4)
        found.append((steps.rows[at], steps.place[at], tests.evidence.strength[at], worth))
    rows, segment, strength, worth = map(np.concatenate, zip(*found, strict=True))
    # An item has one row in a segment: in any quantity if that differs, else with the term that differs most.
    order = np.lexsort((-worth, rows[:, 0] < counts.counter.first_item))
    keys = Strings.of_rows(np.column_stack([segment, counts.items(rows)])[order])
    order = order[np.unique(distinct(keys)[1], return_index=True)[1]]
    order = order[diverse_order(counts.items(rows[order]), worth[order], segment[order])][:MOST_SHOWN]
    rows, segment = rows[order], segment[order]
    inside, everywhere = (
        counts.degrees(rows, segments=within)[:, 0] / counts.unit for within in (segment, None)
    )
    baskets, p_value = splits.baskets[segment], p_values(correction.LOG_ALPHA - strength[order])
    return Differences(rows, segment, inside, baskets, everywhere - inside, counts.baskets - baskets, p_value)


def _standing_out(counts: PatternCounts, rows: Array) -> tuple[Array, ...]:
    """For each clear difference: whether it is more, the columns of `Steps`, and the log p-value of one test.

    What sells far more in one store sells less in each other store than in "the rest". So that test leaves
    out the segments that differ more strongly the other way, unless they are most of the rest.
    """
    sizes, held = counts.counter.segment_counts, counts.count(rows, strata=BY_SEGMENT)
    total, shares = held.sum(axis=1, keepdims=True), sizes / max(counts.baskets, 1)
    row, segment = np.nonzero(np.abs(held - total * shares) > least_excess(total, shares, counts.baskets))
    held, total, sizes = held[row, segment], total[row, 0], sizes[segment]
    order = np.lexsort((-table_log_ratio(held, sizes, total, counts.baskets), row))
    row, segment, held, total, sizes = (each[order] for each in (row, segment, held, total, sizes))
    more, firsts = held * counts.baskets > total * sizes, np.searchsorted(row, row)

    def stronger_opposites(amounts: Array) -> Array:
        above, below = (np.append(0, np.cumsum(amounts * side)) for side in (more, ~more))
        sums: Array = np.where(more, below[:-1] - below[firsts], above[:-1] - above[firsts])
        return sums

    opposite = stronger_opposites(sizes)
    is_left_out = 2 * opposite < counts.baskets - sizes
    hits, baskets = total - is_left_out * stronger_opposites(held), counts.baskets - is_left_out * opposite
    table = np.where(more, held, hits - held), np.where(more, sizes, baskets - sizes), hits, baskets
    logs = log_chance(Contrast(*(column[:, None].astype(float) for column in table)))
    columns = more, rows[row], segment, np.where(more, held, total - held), total, logs
    # Baskets without a segment are only ever the rest. So are those of a tiny one, for privacy.
    is_group = (segment < len(counts.counter.segment_counts) - 1) & (sizes >= smallest_group(counts.baskets))
    return tuple(column[is_group] for column in columns)
