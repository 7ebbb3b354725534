"""The counts of insights, as a rule has them. Most insights are no published rule."""

from typing import NamedTuple

import numpy as np

from pgsluice_miners.baskets.values import as_floats
from pgsluice_miners.core import Array, sort_rows, stack_rows
from pgsluice_miners.counts.results import ALWAYS, Patterns
from pgsluice_miners.findings import Insights
from pgsluice_miners.findings.families import numbered
from pgsluice_miners.incremental.counter import Counted
from pgsluice_miners.incremental.history import History
from pgsluice_miners.incremental.rule_counts import count_sides
from pgsluice_miners.incremental.store import BasketStore
from pgsluice_miners.incremental.sums import from_history
from pgsluice_miners.itemsets import counting
from pgsluice_miners.options.shape import MEASURE


class MeasuredInsights(NamedTuple):
    """One entry for each. Counts are in units of degree."""

    found: Insights
    counts: Array  # three rows: of both sides together, of the left and of the right
    overlap: Array  # as in `Rules`
    values: Array  # NaN unless the job has values


def measured(store: BasketStore, history: History, view: Counted, found: Insights) -> MeasuredInsights:
    counts, size = view.counts, len(found.left)
    rows = stack_rows(found.rows, found.left, found.right)
    always = np.full(len(rows), ALWAYS)
    sums = counts.degrees(rows)[:, 0].astype(np.int64)
    own = Patterns(sort_rows(view.members[rows]), sums, always, always)
    overlap, values = np.full((2, size), np.nan)
    at = np.flatnonzero(found.quantity_matters)
    sides = at + size, at + 2 * size
    overlap[at] = count_sides(history, own, store.unit, at, *sides)[2]
    if store.options.shape.has_values:
        describes = store.members.roles >= MEASURE
        values = as_floats(
            from_history(history, counting.values, own.rows[:size], always[:size], describes).toarray()
        )

    # The tests take a term to fit or not. By the sum of its degrees, a rule could still fall short of chance.
    keep = ~(sums[:size] * counts.baskets <= overlap)
    found = Insights(*(column[keep] for column in found))
    columns = (column[keep] for column in (overlap, values))
    return MeasuredInsights(
        found._replace(family=numbered(found.family)), sums.reshape(3, size)[:, keep], *columns
    )
