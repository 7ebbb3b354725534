"""Pairs of true items, as `find_partners` counts them on each shard."""

from functools import partial

from pgsluice_miners.core import Array
from pgsluice_miners.counts.pairs import PairCounter
from pgsluice_miners.findings.partners import Partners, find_partners, order_of
from pgsluice_miners.incremental.shard import ALL, Shard
from pgsluice_miners.incremental.store import BasketStore
from pgsluice_miners.itemsets.counter import IndexCounter
from pgsluice_miners.options.shape import ITEM
from pgsluice_miners.options.tuning import smallest_group


def partners_in(store: BasketStore) -> Partners:
    # Two items that met once or twice are no partners.
    least = min(smallest_group(len(store)), 3)
    order = order_of(store.members.names)
    store.shards.each(_prepare, store.members.roles == ITEM, order)
    found = find_partners(partial(store.shards.each, Shard.on_counter), order, least)
    store.shards.each(Shard.drop_counter)
    return found


def _prepare(shard: Shard, is_item: Array, order: Array) -> None:
    # The counter of the other findings, if it is still there, has the items' lists.
    tids = shard.counter.item_lists if isinstance(shard.counter, IndexCounter) and is_item.all() else None
    shard.drop_counter()
    baskets = shard.items_of(shard.ids() if tids is None else shard.indexes[ALL][0])
    shard.counter = PairCounter(
        baskets if is_item.all() else baskets.where(is_item[baskets.values]), order, tids
    )
