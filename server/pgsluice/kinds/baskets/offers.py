"""What offers rest on, as rows for the publisher. Each has its item's id, and names other items by theirs."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import numpy as np

from pgsluice.database import wire
from pgsluice.jobs import Job
from pgsluice.kinds.baskets.tables import BasketTables
from pgsluice.kinds.times import TimeColumn
from pgsluice.publishing import Columns, Publisher, Rows, Table, number_keys
from pgsluice_miners.core import Array, Ragged, Strings, checksums, workers
from pgsluice_miners.findings.partners import MOST_PARTNERS
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.incremental.offers import Offers, offers_in
from pgsluice_miners.incremental.shard import Shard
from pgsluice_miners.offers.quantities import MOST_QUANTITIES
from pgsluice_miners.offers.substitutes import MOST_SUBSTITUTES


def _of_lists(name: str, values: Mapping[str, str], arrays: Mapping[str, str], width: int) -> Table:
    """Its digest tells whether the arrays have moved."""
    return Table(name, ["id"], {**values, "digest": "int8"}, arrays, to_keys=number_keys, width=width)


_PARTNER = _of_lists(
    "partner",
    {"count": "int8"},
    {"partner_ids": "int8[]", "counts": "int4[]", "weights": "int4[]"},
    MOST_PARTNERS,
)
_SUBSTITUTE = _of_lists("substitute", {}, {"substitute_ids": "int8[]", "scores": "int4[]"}, MOST_SUBSTITUTES)
_SOLD = _of_lists(
    "sold_quantity",
    {"usual": "float8"},
    dict.fromkeys(["quantities", "shares", "scales"], "float8[]"),
    MOST_QUANTITIES,
)
_OFFER = Table(
    "offer",
    ["id"],
    {"sales": "int8", "last_seen": "timestamptz", "last_seen_number": "float8", "is_silent": "bool"}
    | {"customers": "int8", "repeat_share": "float8", "repeat_days": "float8", "repeat_rate": "float8"},
    {},
    to_keys=number_keys,
)


@contextmanager
def offers_meanwhile(
    job: Job, publisher: Publisher, miner: BasketMiner, tables: BasketTables, available: Array | None
) -> Iterator[None]:
    """Work out the offers beside other findings, whose steps in Python would leave a core idle.

    Then set them, and let go of what both have counted with.
    """
    time_column = TimeColumn(job)
    work = partial(offers_in, miner, time_column.clock(publisher.connection), available)
    with ThreadPoolExecutor(1, "offers") as pool:
        # A shard on a worker serves one request at a time.
        result = work if job.options.shards or workers.count == 1 else pool.submit(work).result
        yield
        _set_offers(publisher, result(), len(miner), tables, time_column)
    miner.shards.each(Shard.drop_counter)


def _set_offers(
    publisher: Publisher, offers: Offers, baskets: int, tables: BasketTables, time_column: TimeColumn
) -> None:
    partners, substitutes, sold = offers.partners, offers.substitutes, offers.sold
    ids = tables.item_ids(publisher, np.arange(len(offers.sales)))

    def set_lists(
        table: Table, lists: Ragged, arrays: Columns, values: Columns, is_ranked: bool = False
    ) -> None:
        """A list is written again if its entries change, or the order of a ranked one."""
        items, entries = np.flatnonzero(lists.lengths), np.zeros(len(lists.values), np.int64)
        if is_ranked:
            entries = np.arange(len(entries)) - lists.offsets[lists.owners()]
        for column in arrays.values():
            bits = column.view(np.int64) if column.dtype.kind == "f" else column
            entries = checksums.mixed(entries + bits)
        own = {**values, "digest": checksums.sums(lists.offsets, entries)}

        def describe(at: Array) -> dict[str, Ragged]:
            return {name: Ragged(lists.offsets, column).take(items[at]) for name, column in arrays.items()}

        rows = Rows(
            Strings.of_numbers(ids[items]), {name: own[name][items] for name in own}, describe, ids=ids[items]
        )
        difference = publisher.set(table, rows)
        difference.redescribed = difference.changed["digest"]

    arrays = {
        "partner_ids": ids[partners.items.values],
        "counts": partners.counts,
        "weights": partners.weights,
    }
    set_lists(_PARTNER, partners.items, arrays, {"count": partners.item_counts})
    arrays = {"substitute_ids": ids[substitutes.items.values], "scores": substitutes.scores}
    set_lists(_SUBSTITUTE, substitutes.items, arrays, {}, is_ranked=True)
    if sold:
        arrays = {"quantities": sold.quantities.values, "shares": sold.shares, "scales": sold.scales}
        set_lists(_SOLD, sold.quantities, arrays, {"usual": sold.usual})
    else:
        publisher.set(_SOLD, Rows.none(_SOLD))

    shown, columns = np.flatnonzero(ids != wire.NULL), _facts(offers, time_column)
    rows = Rows.of(_OFFER, Strings.of_numbers(ids[shown]), {name: columns[name][shown] for name in columns})
    publisher.set(_OFFER, rows._replace(ids=ids[shown]))
    model = offers.customers and offers.customers.model
    fitted = {"half_life": model and model.half_life, "coefficients": model and model.coefficients.tolist()}
    publisher.note({"partner_baskets": baskets, "all_sales": offers.all_sales, **fitted})


def _facts(offers: Offers, time_column: TimeColumn) -> Columns:
    absent = np.full(len(offers.sales), wire.NULL)
    columns = {"sales": offers.sales, "is_silent": offers.is_silent, "customers": absent}
    columns["last_seen"], columns["last_seen_number"] = time_column.published(
        offers.last_seen if time_column.type else absent
    )
    columns |= dict.fromkeys(["repeat_share", "repeat_days", "repeat_rate"], np.full(len(absent), np.nan))
    if offers.customers:
        repeats, model, _ = offers.customers
        columns |= {
            "customers": repeats.customers,
            "repeat_days": repeats.median_gap,
            "repeat_rate": model.repeat_rates,
        }
        if time_column.type:
            columns["repeat_share"] = repeats.repeaters / repeats.customers.clip(1)
    return columns
