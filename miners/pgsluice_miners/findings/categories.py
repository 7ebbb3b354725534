"""Rules and the rules that they would be with a category in an item's place. Only one of the two is news.

If wine goes with cheese, each wine goes with each cheese: the item must tell more than its category. If just
one wine does, wine still goes with cheese a little: the category must tell more than that item.
"""

from collections.abc import Iterator

import numpy as np

from pgsluice_miners.core import Array, Dictionary, Strings, sort_rows
from pgsluice_miners.findings.pattern_counts import PatternCounts
from pgsluice_miners.findings.steps import LOG_CLEAR
from pgsluice_miners.stats.contrast import Contrast, log_chance

# A category explains nothing unless this share of its baskets is there for its other items.
_OTHERS = 0.15
_HALVINGS = 32


def beyond_categories(counts: PatternCounts, left: Array, right: Array, weighed: bool = False) -> Array:
    """The log p-value of each rule's weakest test among the baskets that hold a member's category instead."""
    logs = np.full(len(left), -np.inf)
    for at, side, wider, other, is_shared in _widenings(counts, left, right):
        itemsets = np.hstack([side, other]), side, np.hstack([wider, other]), wider
        both, group, hits, total = counts.count_each(itemsets)
        has_others = total - group - is_shared[:, None] * (hits - both) >= _OTHERS * total
        # Among the baskets with a category, one that lacks an item must hold another: its items would seem to
        # shun each other. So two of them are tested among all whose buyers looked at it.
        if (own := is_shared & ((wider >= 0).sum(axis=1) == 1)).any():
            total[own, 0] = _visits(counts, counts.items(wider[own, 0]))
        test = counts.weigh(itemsets).log_chance if weighed else log_chance
        tested = np.where(has_others[:, 0], test(Contrast(both, group, hits, total)), -np.inf)
        np.maximum.at(logs, at, tested)
    return logs


def implied_by_narrower(counts: PatternCounts, left: Array, right: Array) -> Array:
    """Which of these rules hold only through a narrower one among them."""
    known, found = Dictionary(), np.zeros(len(left), np.bool_)
    numbers = known.add(Strings.of_rows(sort_rows(np.hstack([left, right]))))
    for _, side, wider, other, _ in _widenings(counts, left, right):
        rule = known.find(Strings.of_rows(sort_rows(np.hstack([wider, other]))))
        side, wider, other, rule = (each[rule >= 0] for each in (side, wider, other, rule))
        itemsets = np.hstack([wider, other]), wider, other, other[:, :0], np.hstack([side, other]), side
        both, group, hits, total, narrow_both, narrow = counts.count_each(itemsets)
        outside = Contrast(both - narrow_both, group - narrow, hits - narrow_both, total - narrow)
        found[rule[log_chance(outside) > LOG_CLEAR]] = True
    return found[numbers]


def _visits(counts: PatternCounts, categories: Array) -> Array:
    """For each category: the baskets whose buyer looked at it, if its items are chosen independently there.

    That is the t for which t × (1 − ∏ (1 − nᵢ/t)) baskets hold one of its items (Darroch, 1958).
    """
    wanted, places = np.unique(categories, return_inverse=True)
    links, held = counts.parents, counts.item_counts
    at = np.isin(links.values, wanted) & ~np.isin(links.owners(), links.values)
    owners, sizes = np.searchsorted(wanted, links.values[at]), held[links.owners()[at]]
    low, high = held[wanted].astype(float), np.full(len(wanted), float(counts.baskets))
    for _ in range(_HALVINGS):
        middle, missed = (low + high) / 2, np.ones(len(wanted))
        np.multiply.at(missed, owners, np.maximum(1 - sizes / middle[owners], 0))
        is_enough = middle * (1 - missed) >= held[wanted]
        low, high = np.where(is_enough, low, middle), np.where(is_enough, middle, high)
    baskets: Array = low.round()[places]
    return baskets


def _widenings(counts: PatternCounts, left: Array, right: Array) -> Iterator[tuple[Array, ...]]:
    """Places of rules, one side, that side with a category for a member, and the other side.

    Last, whether the other side has an item of that category too. The first side has the category as well,
    since some of an item's lines may lack it.
    """
    for side, other in ((left, right), (right, left)):
        theirs = [at.astype(np.int64) << 32 | parent for at, _, parent in counts.widened(other)]
        for at, wider, parent in counts.widened(side):
            is_shared = np.isin(at.astype(np.int64) << 32 | parent, np.concatenate([at[:0], *theirs]))
            narrow = np.column_stack([side[at], parent + counts.counter.first_item])
            yield at, narrow, wider, other[at], is_shared
