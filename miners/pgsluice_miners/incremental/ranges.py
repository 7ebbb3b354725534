"""Rules about quantities in plain ranges and whole baskets, which a reader can recount."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import reduce
from math import ceil, floor, inf
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Strings, distinct
from pgsluice_miners.core.arrays import batches
from pgsluice_miners.counts.counter import MOST_OCCURRENCES
from pgsluice_miners.fuzzy.terms import plain_range
from pgsluice_miners.incremental.counter import Counted
from pgsluice_miners.incremental.quantities import LARGEST
from pgsluice_miners.incremental.store import BasketStore
from pgsluice_miners.options.shape import ATTRIBUTE, MEASURE
from pgsluice_miners.options.tuning import smallest_group

# One for each of a rule's items: those of its left side, and then those of its right.
Quantities = tuple[float | None, ...]


class Ranges(NamedTuple):
    """Of one rule. The first five are named as the columns of the view."""

    quantity_from: Quantities
    quantity_to: Quantities
    usual_quantities: Quantities
    plain_count: int
    plain_antecedent_count: int
    usual_count: int  # baskets with just the usual quantities
    are_measures: tuple[bool, ...]
    are_whole: tuple[bool, ...]  # whether all the item's quantities are


class _Term(NamedTuple):
    low: float | None
    high: float | None
    is_measure: bool
    is_whole: bool
    is_attribute: bool
    baskets: Array  # those within its range
    quantities: Array


def ranges_of(store: BasketStore, view: Counted, left: Array, right: Array) -> Iterator[Ranges]:
    """For rules with terms."""
    counts, rows = view.counts, np.hstack([left, right])
    costs = np.append(counts.item_counts, 0)[counts.items(rows)].sum(axis=1)
    for part in batches(costs, MOST_OCCURRENCES) if len(rows) else ():
        terms = dict(_terms(store, view, np.unique(rows[part][rows[part] >= 0])))
        for sides in zip(left[part].tolist(), right[part].tolist(), strict=True):
            x, y = ([terms[member] for member in side if member >= 0] for side in sides)
            yield _ranges(x, y, smallest_group(counts.baskets))


def _terms(store: BasketStore, view: Counted, members: Array) -> Iterator[tuple[int, _Term]]:
    book, counts = store.book, view.counts
    assert book
    lines, own = counts.counter.lines(counts.without_terms(members)), view.members[members]
    scales = (book.scales[number] for number in book.scale_of[book.member_items[own]])
    quantities = np.split(lines.quantities, lines.baskets.offsets[1:-1])
    for place, (scale, term, amounts) in enumerate(
        zip(scales, book.member_terms[own], quantities, strict=True)
    ):
        bounds = plain_range(scale, scale.terms.index(term), store.options.alpha_cut)
        # An item that sells only in whole numbers gets "4 to 8", and not "3.5 to 8.5".
        is_whole = bool((amounts % 1 == 0).all())
        roundings: tuple[Callable[[Decimal], float], ...] = (ceil, floor) if is_whole else (float, float)
        low, high = (
            None if each is None else float(min(max(to(each), -LARGEST), LARGEST))
            for each, to in zip(bounds, roundings, strict=True)
        )
        fits = (amounts >= (-inf if low is None else low)) & (amounts <= (inf if high is None else high))
        role = int(counts.roles[counts.items(members[place])])
        traits = role == MEASURE, is_whole, role == ATTRIBUTE
        yield members[place], _Term(low, high, *traits, lines.baskets.row(place)[fits], amounts[fits])


def _ranges(left: list[_Term], right: list[_Term], least: int) -> Ranges:
    terms = left + right
    with_left = reduce(_shared, (term.baskets for term in left))
    baskets = reduce(_shared, (term.baskets for term in right), with_left)
    held = np.array([term.quantities[term.baskets.searchsorted(baskets)] for term in terms])
    firsts, places = distinct(Strings.of_numbers(*held.view(np.int64)))
    times = np.bincount(places, minlength=1)
    # Of equally common ones, the least.
    commonest = held[:, firsts[(times == times.max())[: len(firsts)]]].T.tolist()
    usual: list[float | None] = min(commonest, default=[None] * len(terms))
    for place, term in enumerate(terms):
        # An attribute has no quantity, and the number of a row or two would tell on those rows.
        if term.is_attribute or (term.is_measure and times.max() < least):
            usual[place] = None
    lows, highs, *traits = zip(*(term[:4] for term in terms), strict=True)
    return Ranges(lows, highs, tuple(usual), len(baskets), len(with_left), int(times.max()), *traits)


def _shared(one: Array, other: Array) -> Array:
    return one[np.isin(one, other, assume_unique=True)]
