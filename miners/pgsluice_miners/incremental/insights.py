"""The counts and values of insights and bundles, which are mostly no published rule or pattern."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from pgsluice_miners.baskets.values import as_floats
from pgsluice_miners.core import Array, Strings, sort_rows, stack_rows
from pgsluice_miners.counts.results import ALWAYS, Patterns
from pgsluice_miners.findings import Insights
from pgsluice_miners.findings.bundles import Prices
from pgsluice_miners.findings.directions import Sides
from pgsluice_miners.findings.families import numbered
from pgsluice_miners.incremental.counter import Counted
from pgsluice_miners.incremental.history import History
from pgsluice_miners.incremental.ranges import Ranges, ranges_of
from pgsluice_miners.incremental.rule_counts import count_sides
from pgsluice_miners.incremental.store import BasketStore
from pgsluice_miners.incremental.sums import from_history
from pgsluice_miners.itemsets import counting
from pgsluice_miners.options.shape import MEASURE

# The items of a rule's left side and their terms, if any; then the same for its right side.
NamedRule = tuple[Sequence[str], Sequence[str] | None, Sequence[str], Sequence[str] | None]


class MeasuredInsights(NamedTuple):
    """One entry for each. Counts are in units of degree."""

    found: Insights
    counts: Array  # three rows: of both sides together, of the left and of the right
    overlap: Array  # as in `Rules`
    values: Array  # NaN unless the job has values
    ranges: list[Ranges | None]  # where the quantity matters


def sides_of(store: BasketStore, view: Counted, rules: Iterable[NamedRule]) -> Sides:
    """As findings number them. A rule loses its terms if one has gone, and is dropped if an item has."""
    sides = [side for x, x_terms, y, y_terms in rules for side in ((x, x_terms), (y, y_terms))]
    lengths = np.array([len(items) for items, _ in sides], np.int64)
    names = (store.options.key_of(item) for items, _ in sides for item in items)
    members = items = store.members.find(Strings.of(names))
    owners = np.arange(len(sides)).repeat(lengths) // 2
    if book := store.book:
        terms = Strings.of(term for own, terms in sides for term in terms or [""] * len(own))
        members = book.find_members(items, terms)
        has_terms = ~np.isin(owners, owners[~np.isin(members, view.members[:-1])])
        members = np.where(has_terms, members, np.where(items < 0, -1, items + len(book.member_items)))
    rows = np.full((len(sides), lengths.max(initial=1)), -1)
    rows[np.arange(rows.shape[1]) < lengths[:, None]] = members
    rows = view.numbered(rows)
    is_whole = ((rows >= 0).sum(axis=1) == lengths).reshape(-1, 2).all(axis=1)
    return rows[0::2][is_whole], rows[1::2][is_whole]


def prices_of(store: BasketStore, history: History, view: Counted) -> Prices | None:
    if not store.options.shape.has_values:
        return None
    usual = as_floats(store.tally.values)[view.members[:-1]] / np.maximum(view.counts.item_counts, 1)
    return Prices(usual, partial(_values, store, history, view))


def _values(store: BasketStore, history: History, view: Counted, rows: Array) -> Array:
    own, describes = sort_rows(view.members[rows]), store.members.roles >= MEASURE
    return as_floats(
        from_history(history, counting.values, own, np.full(len(own), ALWAYS), describes).toarray()
    )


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
        values = _values(store, history, view, found.rows)

    # The tests take a term to fit or not. By the sum of its degrees, a rule could still fall short of chance.
    keep = ~(sums[:size] * counts.baskets <= overlap)
    found = Insights(*(column[keep] for column in found))
    matters = found.quantity_matters
    each = ranges_of(store, view, found.left[matters], found.right[matters])
    ranges = [next(each) if has_terms else None for has_terms in matters]
    found = found._replace(family=numbered(found.family))
    return MeasuredInsights(found, sums.reshape(3, size)[:, keep], overlap[keep], values[keep], ranges)
