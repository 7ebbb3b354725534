"""All that offers rest on, from a store's baskets. It is the same however they are split over shards."""

from collections.abc import Callable
from functools import partial, reduce
from itertools import chain
from typing import Any, NamedTuple, TypeVar

import numpy as np

from pgsluice_miners.baskets.days import Clock
from pgsluice_miners.baskets.values import as_floats
from pgsluice_miners.core import Array, Ragged
from pgsluice_miners.core.arrays import added_up
from pgsluice_miners.counts.pairs import PairCounter
from pgsluice_miners.findings.partners import Partners, find_partners, order_of
from pgsluice_miners.incremental.shard import ALL, Shard
from pgsluice_miners.incremental.store import BasketStore
from pgsluice_miners.itemsets.counter import IndexCounter
from pgsluice_miners.offers import next_items, quantities
from pgsluice_miners.offers.histories import Histories, Repeats
from pgsluice_miners.offers.recency import Recency, Sales
from pgsluice_miners.offers.substitutes import Catalogue, Substitutes, find_substitutes
from pgsluice_miners.options.shape import ITEM
from pgsluice_miners.options.tuning import smallest_group

T = TypeVar("T")
_PIECE = 500_000  # lines


class Customers(NamedTuple):
    repeats: Repeats
    model: next_items.Model
    histories: Histories  # of true items


class Offers(NamedTuple):
    """The arrays are by member."""

    partners: Partners
    substitutes: Substitutes
    sales: Array  # recent baskets, by their weights; 0 for all but true items
    all_sales: int  # the weights of all baskets
    last_seen: Array
    is_silent: Array
    on_offer: Array
    sold: quantities.Sold | None
    customers: Customers | None


def offers_in(store: BasketStore, clock: Clock, available: Array | None = None) -> Offers:
    """Where it is known which members are `available`, none counts as silent."""
    each, counts, is_item = store.shards.each, store.tally.items, store.members.roles == ITEM
    times, order = np.sort(np.concatenate(each(_times))), order_of(store.members.names)
    recency = Recency.of(times, clock)
    sales = reduce(Sales.joined, each(_prepare, is_item, order, recency))
    all_sales = int(recency.for_sales(times).sum())
    # Two items that met once or twice are no partners.
    partners = find_partners(partial(each, Shard.on_counter), order, min(smallest_group(len(store)), 3))
    each(Shard.drop_counter)
    is_silent = recency.are_silent(sales, counts, times) & (available is None)
    on_offer = is_item & (counts > 0) & (~is_silent if available is None else available)

    sold = customers = sets = None
    if store.book:
        logarithms = each(_on_lines, is_item, recency, quantities.Lines.logarithms, len(order))
        usual = quantities.usual_of(added_up([*chain(*logarithms)]), counts)
        sums = each(_on_lines, is_item, recency, quantities.Lines.sums, usual)
        sold = quantities.sold_in([*chain(*sums)], usual)
    if store.options.shape.has_customers:
        (histories,) = each(_histories, clock)
        repeats = histories.repeats(len(order))
        histories = histories._replace(items=_only(histories.items, is_item))
        if not store.options.shape.has_items:
            histories = histories.take(np.arange(0))
        shares = sales.recent / max(all_sales, 1)
        model = next_items.fitted(
            histories, Repeats(*(own * is_item for own in repeats)), shares, order, clock
        )
        customers, sets = Customers(repeats, model, histories), histories.sets()
    substitutes = find_substitutes(partners, len(store), sets, _catalogue(store, on_offer, order), order)
    return Offers(
        partners,
        substitutes,
        sales.recent * is_item,
        all_sales,
        sales.last,
        is_silent,
        on_offer,
        sold,
        customers,
    )


def _catalogue(store: BasketStore, on_offer: Array, order: Array) -> Catalogue:
    parents, narrowest = store.members.parents(), np.full(len(order), -1)
    ranked = np.lexsort((order[parents.values], store.tally.items[parents.values], parents.owners()))
    narrowest[parents.lengths > 0] = parents.values[ranked[parents.offsets[:-1][parents.lengths > 0]]]
    values = as_floats(store.tally.values) if store.options.shape.has_values else np.zeros(len(order))
    prices = np.log(np.where(values > 0, values, np.nan) / store.tally.items.clip(1))
    return Catalogue(on_offer, narrowest, prices)


def _only(baskets: Ragged, is_item: Array) -> Ragged:
    return baskets if is_item.all() else baskets.where(is_item[baskets.values])


def _times(shard: Shard) -> Array:
    times: Array = shard.census.times[shard.ids()]
    return times


def _prepare(shard: Shard, is_item: Array, order: Array, recency: Recency) -> Sales:
    # The counter of the other findings, if it is still there, has the items' lists.
    tids = shard.counter.item_lists if isinstance(shard.counter, IndexCounter) and is_item.all() else None
    shard.drop_counter()
    ids = shard.ids() if tids is None else shard.indexes[ALL][0]
    members, times = shard.items_of(ids), shard.census.times[ids]
    baskets = _only(members, is_item)
    shard.counter = PairCounter(baskets, order, tids, recency.for_pairs(times, baskets.lengths))
    return recency.sales(members, times, len(order))


def _on_lines(
    shard: Shard,
    is_item: Array,
    recency: Recency,
    method: Callable[[quantities.Lines, Any], T],
    argument: object,
) -> list[T]:
    """For one piece of the baskets after another, as the method needs 80 bytes for each line."""
    every, known = shard.ids(), shard.reader.quantities
    # Only returns and attributes are not above 0, and no float holds some decimals.
    amounts, places = quantities.rounded(known.values[: len(known.texts)].astype(float).clip(1e-300, 1e300))

    def of(piece: Array) -> T:
        ids, members, numbers = shard.contents(piece)
        items = _only(members, is_item)
        weights = recency.for_pairs(shard.census.times[ids], items.lengths)
        return method(
            quantities.Lines(items, places[numbers[is_item[members.values]]], amounts, weights), argument
        )

    return list(map(of, np.array_split(every, shard.census.sizes[every].sum() // _PIECE + 1)))


def _histories(shard: Shard, clock: Clock) -> Histories:
    times = shard.census.times[ids := shard.ids()]
    return Histories.of(shard.customers[ids], times, clock.days(times), shard.items_of(ids))
