"""Mining without a database: lists of baskets or a data frame in, plain records out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal, InvalidOperation
from math import ceil, isnan
from typing import Any

import numpy as np

from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.baskets.shaping import shaped
from pgsluice_miners.core import Array, Strings
from pgsluice_miners.counts.results import ALWAYS, NEVER, Results, Window
from pgsluice_miners.errors import MiningError
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.incremental.shard import Shard
from pgsluice_miners.itemsets.subsets import closed_and_maximal
from pgsluice_miners.options.settings import Thresholds, TreeOptions
from pgsluice_miners.options.shape import NO_ITEM, Shape


@dataclass(frozen=True)
class Pattern:
    items: tuple[str, ...]
    terms: tuple[str, ...] | None  # beside the items, for the fuzzy kinds
    count: float
    baskets: int  # in its lifetime
    support: float
    since: Any  # when its lifetime starts; None for the whole history
    value: float | None
    is_closed: bool
    is_maximal: bool


@dataclass(frozen=True)
class Rule:
    """Counts and measures are over the lifetime of the pattern that the rule splits."""

    antecedent: tuple[str, ...]
    antecedent_terms: tuple[str, ...] | None
    consequent: tuple[str, ...]
    consequent_terms: tuple[str, ...] | None
    count: float
    antecedent_count: float
    consequent_count: float
    baskets: int
    expected_count: float
    support: float
    confidence: float
    lift: float
    since: Any
    value: float | None


@dataclass(frozen=True)
class Difference:
    segment: str
    items: tuple[str, ...]
    terms: tuple[str, ...] | None
    count: float
    baskets: int
    rest_count: float
    rest_baskets: int
    p_value: float


@dataclass(frozen=True)
class Mined:
    patterns: list[Pattern]  # the highest count first
    rules: list[Rule]  # the most confident first
    # As given, or as chosen.
    min_support: float
    min_count: float
    max_length: int
    max_basket_size: int | None
    left_out_baskets: int  # for their size
    window_start: Any = None
    segments: dict[str, "Mined"] = field(default_factory=dict)
    differences: list[Difference] = field(default_factory=list)  # the best first


def mine(
    baskets: Iterable[Iterable[object] | Mapping[Any, object]],
    kind: str = "frequent",
    *,
    max_age: float | None = None,
    **options: Any,
) -> Mined:
    """Mine baskets, oldest first. Each is a collection of items, or a mapping of items to quantities.

    The options are a job's, from `min_support` to `targets`. A basket's time is its place, from 0.

    >>> mined = mine([["tea", "milk"], ["tea", "milk", "jam"], ["tea"]], min_support=0.5)
    >>> [(pattern.items, pattern.count) for pattern in mined.patterns]
    [(('tea',), 3.0), (('milk',), 2.0), (('milk', 'tea'), 2.0)]
    >>> mined.rules[0].antecedent, mined.rules[0].consequent, mined.rules[0].confidence
    (('milk',), ('tea',), 1.0)
    """
    window = None if max_age is None else Window(NEVER, lambda newest: ceil(newest - max_age))
    mined = mine_lines(lines_of(baskets), kind, Shape(), window, **options)
    return _mined(*mined, int, Thresholds.of(kind, **options))


def lines_of(baskets: Iterable[Iterable[object] | Mapping[Any, object]]) -> Lines:
    """The lines of baskets given as to `mine`. A basket's key and time are its place."""
    places: list[int] = []
    items: list[object] = []
    quantities: list[object] = []
    for place, basket in enumerate(baskets):
        if isinstance(basket, str | bytes):
            raise MiningError(
                f"basket {place} is a string: give a list of items, or use mine_frame for a table"
            )
        items.extend(basket)
        size = len(items) - len(places)
        quantities.extend(basket.values() if isinstance(basket, Mapping) else [1] * size)
        places.extend([place] * size)
    order = np.array(places, np.int64)
    return _lines(order, (None if _absent(item) else str(item) for item in items), quantities, order)


def mine_frame(
    frame: Any,
    basket_column: str | Sequence[str],
    item_column: str | None = None,
    quantity_column: str | None = None,
    time_column: str | None = None,
    kind: str = "frequent",
    *,
    category_column: str | Sequence[str] = (),
    attribute_column: str | Sequence[str] = (),
    value_column: str | Sequence[str] = (),
    segment_column: str | None = None,
    max_age: Any = None,
    **options: Any,
) -> Mined:
    """Mine a pandas DataFrame with a row for each basket line. Rows with a missing value are ignored.

    `max_age` is a `timedelta` for datetimes, and else a number.
    """
    keys, categories, attributes, values = (
        [names] if isinstance(names, str) else list(names)
        for names in (basket_column, category_column, attribute_column, value_column)
    )
    needed = [*keys, *filter(None, (item_column, quantity_column, time_column))]
    named = [*needed, *categories, *values, *filter(None, [segment_column])]
    attributes = [name for name in frame.columns if name not in named] if attributes == ["*"] else attributes
    if missing := [name for name in (*named, *attributes) if name not in frame.columns]:
        raise MiningError(f"the frame has no column {missing[0]!r}")
    frame = (
        frame[list(dict.fromkeys([*named, *attributes]))]
        .replace([np.inf, -np.inf], np.nan)
        .dropna(subset=needed)
    )
    if item_column and frame[item_column].dtype == object:
        frame = frame.explode(item_column).dropna(subset=[item_column])
    times, job_kind = np.zeros(len(frame)), TreeOptions.of(kind, **options).kind
    if job_kind.timed or max_age is not None:
        order = frame[time_column or keys[0]]
        if order.dtype.kind not in ("iufM" if time_column else "iu") or (not time_column and len(keys) > 1):
            raise MiningError(
                f"{kind if job_kind.timed else 'max_age'} needs a time_column of numbers or datetimes, "
                "or one integer basket_column"
            )
        times = order.to_numpy()
    ids = frame.groupby(keys, sort=False, observed=True).ngroup().to_numpy()

    def cells(name: str) -> list[Any]:
        return frame[name].astype(object).where(frame[name].notna(), None).tolist()  # type: ignore[no-any-return]

    moments, ranks = np.unique(times, return_inverse=True)
    items = map(str, cells(item_column)) if item_column else [NO_ITEM] * len(frame)
    lines = _lines(ids, items, cells(quantity_column) if quantity_column else None, ranks.astype(np.int64))
    classes, described, amounts = (
        {name: cells(name) for name in names} for names in (categories, attributes, values)
    )
    segments = cells(segment_column) if segment_column else None
    lines, shape = shaped(lines, job_kind, bool(item_column), classes, described, amounts, segments)
    window = None
    if max_age is not None:
        is_dated = moments.dtype.kind == "M"
        now = int(np.searchsorted(moments, np.datetime64("now"), "right")) - 1 if is_dated else NEVER
        age = np.timedelta64(max_age) if is_dated else max_age
        window = Window(now, lambda newest: int(np.searchsorted(moments, moments[newest] - age)))
    since = moments.__getitem__ if moments.dtype.kind == "M" else moments.item
    return _mined(*mine_lines(lines, kind, shape, window, **options), since, Thresholds.of(kind, **options))


def mine_lines(
    lines: Lines,
    kind: str = "frequent",
    shape: Shape = Shape(),  # noqa: B008
    window: Window | None = None,
    /,
    **options: Any,
) -> tuple[BasketMiner, Results]:
    """A miner that holds these lines, and its results as arrays."""
    miner = BasketMiner(TreeOptions.of(kind, shape, **options), margins=None)
    if miner.book and lines.quantities is None and not shape.numbers:
        raise MiningError(f"{kind} needs a quantity_column, or a number in attribute_column")
    miner.shards.each(Shard.stage, None, [lines])
    return miner, miner.mine(Thresholds.of(kind, **options), window)


def _absent(value: object) -> bool:
    return value is None or (isinstance(value, float) and isnan(value))


def _lines(ids: Array, names: Iterable[str | None], quantities: list[object] | None, times: Array) -> Lines:
    items, texts = Strings.of(names), None
    if quantities is not None:
        try:
            numbers = [Decimal("NaN" if value is None else str(value)) for value in quantities]
        except InvalidOperation:
            raise MiningError("quantities must be numbers") from None
        items = items._replace(lengths=np.where([each.is_finite() for each in numbers], items.lengths, -1))
        texts = Strings.of(map(str, numbers))
    return Lines(Strings.of_numbers(ids), items, texts, times)


def _mined(miner: BasketMiner, results: Results, to_time: Callable[[int], Any], given: Thresholds) -> Mined:
    mined = _records(miner, results, to_time, miner.whole.in_force(given))
    if miner.limits.start != ALWAYS:
        mined = replace(mined, window_start=to_time(miner.limits.start))
    if not (segments := miner.mine_segments(given, results)):
        return mined
    for name, own in miner.segments().items():
        mined.segments[name] = _records(
            miner, segments[name], to_time, own.in_force(miner.segment_thresholds(given))
        )
    counted = miner.counted(results)
    for row, segment, *numbers in zip(
        *(column.tolist() for column in miner.differences(counted, segments)), strict=True
    ):
        items = tuple(counted.names[item] for item in counted.counts.items(np.array(row)) if item >= 0)
        has_term = miner.book and row[0] < counted.counts.counter.first_item
        terms = (miner.book.member_terms[counted.members[row[0]]],) if miner.book and has_term else None
        mined.differences.append(Difference(counted.segments[segment], items, terms, *numbers))
    return mined


def _records(
    miner: BasketMiner, results: Results, to_time: Callable[[int], Any], chosen: Thresholds
) -> Mined:
    names = miner.members.names[miner.member_items]
    terms = miner.book.member_terms if miner.book else None
    found, unit = results.patterns, miner.unit
    patterns = []
    columns = found.rows.tolist(), found.counts.tolist(), results.baskets.tolist(), found.since.tolist()
    values = [None] * len(found) if results.values is None else results.values.tolist()
    flags = (each.tolist() for each in closed_and_maximal(results))
    for row, count, baskets, since, *more in zip(*columns, values, *flags, strict=True):
        members = sorted((member for member in row if member >= 0), key=names.__getitem__)
        items, words = tuple(names[members]), None if terms is None else tuple(terms[members])
        start = None if since == ALWAYS else to_time(since)
        patterns.append(Pattern(items, words, count / unit, baskets, count / (unit * baskets), start, *more))
    rules = []
    fields = (column.tolist() for column in vars(results.rules).values())
    for whole, left, right, a, b, overlap in zip(*fields, strict=True):
        p, x, y = patterns[whole], patterns[left], patterns[right]
        expected = (a * b if isnan(overlap) else overlap / unit) / p.baskets
        counts = p.count, a / unit, b / unit, p.baskets, expected
        measures = p.support, p.count / (a / unit), p.count / expected
        rules.append(Rule(x.items, x.terms, y.items, y.terms, *counts, *measures, p.since, p.value))
    patterns.sort(key=lambda pattern: (-pattern.count, len(pattern.items), pattern.items))
    rules.sort(key=lambda rule: (-rule.confidence, -rule.count, rule.antecedent, rule.consequent))
    limits = chosen.max_length, miner.limits.size, miner.outsize_baskets
    return Mined(patterns, rules, float(results.min_support), float(chosen.min_count), *limits)
