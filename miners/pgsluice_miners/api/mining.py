"""Mining once."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from math import ceil, comb
from numbers import Real
from typing import Any

from pgsluice_miners.api.baskets import read_baskets
from pgsluice_miners.api.findings import Later
from pgsluice_miners.api.frames import Reading, Roles, as_frame, read_frame
from pgsluice_miners.api.matrices import Cells, check_cells
from pgsluice_miners.api.mined import LaterRules, Mined, mined_of, mined_of_set
from pgsluice_miners.api.plain import PlainStore, is_plain
from pgsluice_miners.baskets.days import Clock
from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.counts.results import NEVER, Results, Window
from pgsluice_miners.errors import MiningError
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.incremental.set_miner import SetMiner
from pgsluice_miners.incremental.shard import Shard
from pgsluice_miners.options.settings import MinerOptions, Thresholds
from pgsluice_miners.options.shape import Shape

Names = str | Sequence[str] | None


def mine(
    baskets: Any,
    kind: str = "frequent",
    *,
    cells: Cells = None,
    item_names: Sequence[object] | None = None,
    max_age: Any = None,
    algorithm: str | None = None,
    **options: Any,
) -> Mined:
    """Mine baskets, oldest first: a collection or mapping of them, or the rows of a matrix or frame.

    A basket is a collection of items, or a mapping of items to quantities. `cells` says whether a table's
    cells are "items" or "quantities", where that can't be told; `item_names` names a matrix's columns.
    The options are a job's, from `min_support` to `targets`. A basket's time is its place, from 0.
    `algorithm` is "eclat", the default, or "tree" for growth from a prefix tree. Both give the same results.

    >>> mined = mine([["tea", "milk"], ["tea", "milk", "jam"], ["tea"]], min_support=0.5)
    >>> mined
    3 patterns and 2 rules in 3 baskets, at min_support 0.5
    antecedent  consequent  count  confidence  lift
    milk        tea         2      1           1
    tea         milk        2      0.667       1
    >>> [(pattern.items, pattern.count) for pattern in mined.patterns]
    [(('tea',), 3.0), (('milk',), 2.0), (('milk', 'tea'), 2.0)]
    """
    if item_names is None and (frame := as_frame(baskets)) is not None:
        return mine_frame(frame, kind=kind, cells=cells, max_age=max_age, algorithm=algorithm, **options)
    entries, window = read_baskets(baskets, cells, item_names)[0], window_of_places(max_age)
    settings = MinerOptions.of(kind, algorithm=algorithm, **options)
    is_timed = window or settings.kind.timed
    reading = Reading(entries, entries.rows, window, Clock("int8")) if is_timed else Reading(entries)
    return _mined(reading, settings, Thresholds.of(kind, **options))


def mine_frame(
    frame: Any,
    basket_column: Names = None,
    item_column: str | None = None,
    quantity_column: str | None = None,
    time_column: str | None = None,
    kind: str = "frequent",
    *,
    category_column: Names = None,
    attribute_column: Names = None,
    value_column: Names = None,
    segment_column: str | None = None,
    customer_column: str | None = None,
    available_column: str | None = None,
    cells: Cells = None,
    max_age: Any = None,
    algorithm: str | None = None,
    **options: Any,
) -> Mined:
    """Mine a pandas, Polars or Arrow frame as a job would a table. Rows with a missing value are ignored.

    Without a `basket_column` each row is a basket. Without an `item_column` or `attribute_column`, the
    columns that have no other use hold the items, as for `mine`. `max_age` is a `timedelta` for datetimes.
    """
    if (table := as_frame(frame)) is None:
        raise MiningError(f"mine_frame needs a pandas, Polars or Arrow frame, not {type(frame).__name__}")
    check_cells(cells)
    own = basket_column, item_column, quantity_column, time_column
    shaping = category_column, attribute_column, value_column, segment_column
    roles = Roles(*map(_listed, (*own, *shaping, customer_column, available_column)))
    settings = MinerOptions.of(kind, algorithm=algorithm, **options)
    reading = read_frame(table, roles, settings.kind, cells, max_age)
    return _mined(reading, settings._replace(shape=reading.shape), Thresholds.of(kind, **options))


def lines_of(baskets: Any, cells: Cells = None, item_names: Sequence[object] | None = None) -> Lines:
    """The lines of baskets given as to `mine`. A basket's key and time are its place."""
    entries = read_baskets(baskets, cells, item_names)[0]
    return entries.lines(entries.rows)


def mine_lines(
    lines: Lines,
    kind: str = "frequent",
    shape: Shape = Shape(),  # noqa: B008
    window: Window | None = None,
    /,
    algorithm: str | None = None,
    **options: Any,
) -> tuple[BasketMiner, Results]:
    """A miner that holds these lines, and its results as arrays."""
    miner = _staged(lines, MinerOptions.of(kind, shape, algorithm, **options))
    return miner, miner.mine(Thresholds.of(kind, **options), window)


def window_of_places(max_age: Any) -> Window | None:
    if max_age is not None and not (isinstance(max_age, Real) and 0 < float(max_age) < 1e18):
        raise MiningError(f"max_age must be a number of baskets above 0, not {max_age!r}")
    return None if max_age is None else Window(NEVER, lambda newest: ceil(newest - float(max_age)))


def _staged(lines: Lines, options: MinerOptions) -> BasketMiner:
    miner = BasketMiner(options, margins=None)
    if miner.book and lines.quantities is None and not options.shape.numbers:
        raise MiningError(f"{options.kind.name} needs a quantity_column, or a number in attribute_column")
    miner.shards.each(Shard.stage, None, [lines])
    return miner


def _mined(reading: Reading, settings: MinerOptions, given: Thresholds) -> Mined:
    entries, times, window, clock, to_times, lines, shape = reading

    def as_a_job() -> Mined:
        miner = _staged(lines or entries.lines(times), settings)
        miner.apply(window)
        results, rules = _mine_set(miner.whole, given, may_wait=not shape.has_segments)
        return mined_of(miner, results, given, clock, to_times, rules=rules)

    if lines or window or not is_plain(entries, settings):
        return as_a_job()
    store = PlainStore(entries, times, settings, given)
    results, rules = _mine_set(miner := SetMiner(store, margins=None), given)
    mined = mined_of_set(store, miner, results, given, to_times, rules)
    return replace(mined, _findings=Later(lambda: as_a_job()._findings.get()))


def _mine_set(miner: SetMiner, given: Thresholds, may_wait: bool = True) -> tuple[Results, LaterRules]:
    """The results, and how to get the rules if those are left for when they are read."""
    # Self-tuning goes by the number of rules too, and segments share `max_results` with them.
    if given.min_support is None or not may_wait:
        miner.mine(given)
        return miner.results(), None
    miner.mine(given._replace(max_consequent=0))
    results = miner.results()
    size, width = results.patterns.rows.shape
    rules = cache(partial(miner.rules_of, results.patterns, given))
    splits = sum(comb(width, right) for right in range(min(given.max_consequent, width) + 1))
    if size * splits > given.max_results:
        # They may be too many, which this call must say.
        rules()
    return results, rules


def _listed(names: Any) -> list[Any]:
    """A pandas column may be named by a number."""
    return [] if names is None else [names] if isinstance(names, str | int) else list(names)
