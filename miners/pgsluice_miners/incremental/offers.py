"""All that offers rest on, from a store's baskets. It is the same however they are split over shards."""

from collections.abc import Callable
from functools import partial, reduce
from operator import add
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from pgsluice_miners.baskets.days import Clock
from pgsluice_miners.baskets.values import as_floats
from pgsluice_miners.core import Array, Ragged
from pgsluice_miners.core.arrays import added_up, batches
from pgsluice_miners.counts.holdings import Holdings
from pgsluice_miners.counts.pairs import PairCounter
from pgsluice_miners.findings.partners import Partners, find_partners, order_of
from pgsluice_miners.incremental.quantities import LARGEST, item_lists, quantities_of
from pgsluice_miners.incremental.shard import ALL, Shard
from pgsluice_miners.incremental.store import BasketStore
from pgsluice_miners.offers import next_items, quantities
from pgsluice_miners.offers.histories import Histories, Repeats
from pgsluice_miners.offers.recency import Recency, Sales
from pgsluice_miners.offers.substitutes import Catalogue, Substitutes, find_substitutes
from pgsluice_miners.options.shape import ITEM
from pgsluice_miners.options.tuning import smallest_group

_PIECE = 250_000  # lines
# What each shard counts with meanwhile. Other findings may be using its `counter`.
_COUNTERS: "WeakKeyDictionary[Shard, dict[type, Any]]" = WeakKeyDictionary()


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
    parts, order = each(_times), order_of(store.members.names)
    times = parts[0] if len(parts) == 1 else np.sort(np.concatenate(parts), kind="stable")
    recency = Recency.of(times, clock)
    sales = reduce(Sales.joined, each(_prepare, is_item, order, recency))
    all_sales = int(recency.for_sales(times).sum())
    # Two items that met once or twice are no partners.
    partners = find_partners(partial(each, _on, PairCounter), order, min(smallest_group(len(store)), 3))
    each(_drop, PairCounter)
    is_silent = recency.are_silent(sales, counts, times) & (available is None)
    on_offer = is_item & (counts > 0) & (~is_silent if available is None else available)

    sold = customers = sets = None
    if store.book:
        sold = _sold(partial(each, _on, quantities.Lines), counts)
        each(_drop, quantities.Lines)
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


def _sold(each: Callable[..., list[Any]], counts: Array) -> quantities.Sold:
    logarithms, known = zip(*each(quantities.Lines.logarithms), strict=True)
    usual, amounts = quantities.usual_of(added_up(logarithms), counts), np.unique(np.concatenate(known))
    each(quantities.Lines.scale, usual, amounts)
    parts = (
        reduce(add, each(quantities.Lines.sums, int(of.start), int(of.stop)))
        for of in batches(counts, _PIECE)
    )
    return quantities.sold_in(parts, amounts, usual)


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
    times: Array = shard.indexes[ALL][1].times if shard.counter else np.sort(shard.census.times[shard.ids()])
    return times


def _prepare(shard: Shard, is_item: Array, order: Array, recency: Recency) -> Sales:
    """Where the other findings have a counter, it already has the items' lists."""
    if shard.counter:
        times, tids = shard.indexes[ALL][1].times, shard.counter.item_lists
    else:
        ids = shard.ids()
        ids = ids[np.argsort(shard.census.times[ids], kind="stable")]
        times, tids = shard.census.times[ids], item_lists(shard, ids, len(order))
    held = Holdings.of(tids, np.where(is_item, np.arange(len(order)), -1), len(times))
    sizes = np.diff(held.offsets).astype(np.int32)
    weights = recency.for_pairs(times, sizes)
    own = _COUNTERS[shard] = {PairCounter: PairCounter(held, order, weights)}
    if shard.grader:
        # Only returns and attributes are not above 0.
        known = quantities_of(shard).clip(1 / LARGEST)
        own[quantities.Lines] = quantities.Lines(tids, is_item, known, sizes, weights)
    return recency.sales(tids, times)


def _on(shard: Shard, counter: type, method: Callable[..., Any], *arguments: object) -> Any:
    return method(_COUNTERS[shard][counter], *arguments)


def _drop(shard: Shard, counter: type) -> None:
    del _COUNTERS[shard][counter]


def _histories(shard: Shard, clock: Clock) -> Histories:
    times = shard.census.times[ids := shard.ids()]
    return Histories.of(shard.customers[ids], times, clock.days(times), shard.items_of(ids))
