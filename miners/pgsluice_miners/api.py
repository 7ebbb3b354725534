"""Mining without a database: lists of baskets or a data frame in, plain records out."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from math import isnan
from typing import Any

import numpy as np

from pgsluice_miners.baskets.lines import Lines
from pgsluice_miners.core import Array, Strings
from pgsluice_miners.counts.results import ALWAYS, Results
from pgsluice_miners.errors import MiningError
from pgsluice_miners.incremental.miner import BasketMiner
from pgsluice_miners.options.settings import Thresholds, TreeOptions


@dataclass(frozen=True)
class Pattern:
    items: tuple[str, ...]
    terms: tuple[str, ...] | None  # beside the items, for the fuzzy kinds
    count: float
    baskets: int  # in its lifetime
    support: float
    since: Any  # when its lifetime starts; None for the whole history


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


def mine(
    baskets: Iterable[Iterable[object] | Mapping[Any, object]], kind: str = "frequent", **options: Any
) -> Mined:
    """Mine baskets, oldest first. Each is a collection of items, or a mapping of items to quantities.

    The options are a job's, from `min_support` to `alpha_cut`. A basket's time is its place, from 0.

    >>> mined = mine([["tea", "milk"], ["tea", "milk", "jam"], ["tea"]], min_support=0.5)
    >>> [(pattern.items, pattern.count) for pattern in mined.patterns]
    [(('tea',), 3.0), (('milk',), 2.0), (('milk', 'tea'), 2.0)]
    >>> mined.rules[0].antecedent, mined.rules[0].consequent, mined.rules[0].confidence
    (('milk',), ('tea',), 1.0)
    """
    return _records(*mine_lines(lines_of(baskets), kind, **options), int, Thresholds.of(kind, **options))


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
    item_column: str,
    quantity_column: str | None = None,
    time_column: str | None = None,
    kind: str = "frequent",
    **options: Any,
) -> Mined:
    """Mine a pandas DataFrame with a row for each basket line. Rows with a missing value are ignored."""
    keys = [basket_column] if isinstance(basket_column, str) else list(basket_column)
    named = [*keys, item_column, *filter(None, (quantity_column, time_column))]
    if missing := [name for name in named if name not in frame.columns]:
        raise MiningError(f"the frame has no column {missing[0]!r}")
    frame = frame[list(dict.fromkeys(named))].replace([np.inf, -np.inf], np.nan).dropna()
    times = np.zeros(len(frame))
    if TreeOptions.of(kind, **options).kind.timed:
        order = frame[time_column or keys[0]]
        if order.dtype.kind not in ("iufM" if time_column else "iu") or (not time_column and len(keys) > 1):
            raise MiningError(
                f"{kind} needs a time_column of numbers or datetimes, or one integer basket_column"
            )
        times = order.to_numpy()
    ids = frame.groupby(keys, sort=False, observed=True).ngroup().to_numpy()
    quantities = frame[quantity_column].tolist() if quantity_column else None
    moments, ranks = np.unique(times, return_inverse=True)
    lines = _lines(ids, map(str, frame[item_column].tolist()), quantities, ranks.astype(np.int64))
    since = moments.__getitem__ if moments.dtype.kind == "M" else moments.item
    return _records(*mine_lines(lines, kind, **options), since, Thresholds.of(kind, **options))


def mine_lines(lines: Lines, kind: str = "frequent", /, **options: Any) -> tuple[BasketMiner, Results]:
    """A miner that holds these lines, and its results as arrays."""
    miner = BasketMiner(TreeOptions.of(kind, **options), margins=None)
    if miner.fuzzy and lines.quantities is None:
        raise MiningError(f"{kind} needs a quantity_column")
    miner.replace(Strings.of([]), [lines])
    return miner, miner.mine(Thresholds.of(kind, **options))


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


def _records(miner: BasketMiner, results: Results, to_time: Callable[[int], Any], given: Thresholds) -> Mined:
    names = miner.reader.names[miner.member_items]
    terms = miner.fuzzy.member_terms if miner.fuzzy else None
    found, unit = results.patterns, miner.unit
    patterns = []
    columns = found.rows.tolist(), found.counts.tolist(), results.baskets.tolist(), found.since.tolist()
    for row, count, baskets, since in zip(*columns, strict=True):
        members = sorted((member for member in row if member >= 0), key=names.__getitem__)
        items, words = tuple(names[members]), None if terms is None else tuple(terms[members])
        start = None if since == ALWAYS else to_time(since)
        patterns.append(Pattern(items, words, count / unit, baskets, count / (unit * baskets), start))
    rules = []
    fields = (column.tolist() for column in vars(results.rules).values())
    for whole, left, right, a, b, overlap in zip(*fields, strict=True):
        p, x, y = patterns[whole], patterns[left], patterns[right]
        expected = (a * b if isnan(overlap) else overlap / unit) / p.baskets
        counts = p.count, a / unit, b / unit, p.baskets, expected
        measures = p.support, p.count / (a / unit), p.count / expected
        rules.append(Rule(x.items, x.terms, y.items, y.terms, *counts, *measures, p.since))
    patterns.sort(key=lambda pattern: (-pattern.count, len(pattern.items), pattern.items))
    rules.sort(key=lambda rule: (-rule.confidence, -rule.count, rule.antecedent, rule.consequent))
    chosen = miner.in_force(given)
    limits = chosen.max_length, miner.max_basket_size, miner.outsize.count
    return Mined(patterns, rules, float(results.min_support), float(chosen.min_count), *limits)
