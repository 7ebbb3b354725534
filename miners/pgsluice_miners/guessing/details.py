"""Which columns give the time, quantity, value, customer and categories of some lines."""

import re

import numpy as np

from pgsluice_miners.guessing import names
from pgsluice_miners.guessing.items import is_place, is_product, words_about
from pgsluice_miners.guessing.profile import Sample, Series, apart_from, own_columns

_DAY_KEY = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")
# From 1990 to 2040, as a spreadsheet counts days, and as Unix counts seconds and milliseconds.
_DAYS, _SECONDS, _MILLISECONDS = (32_874, 51_136), (631e6, 2_209e6), (631e9, 2_209e9)
_MOST_CATEGORIES = 2


def find_time(sample: Sample, key: Series | None = None, item: Series | None = None) -> list[Series]:
    """A date or timestamp, a date and a time of day, a number that counts time, or none."""
    # Rows that lack it would be ignored.
    full = [c for c in sample if c.filled and c.share_filled >= 0.98 and not c.named(names.OTHER_TIME)]
    # Other tables also know when a product was added, or a customer joined.
    full = [c for c in full if c is not item and not (c.table and item and item.determines(c))]
    moments = [column for column in full if column.is_moment]
    if not moments:
        counted = (c for c in full if counted_as(c) and (c.named(names.TIME) or _acts_as_time(c, key)))
        return list(counted)[:1]
    best = min(moments, key=lambda c: (c.distinct == 1, -c.filled, not c.named(names.TIME)))
    clocks = [column for column in full if column.type == "time" and column.table == best.table]
    return [best, *clocks[:1]] if best.type == "date" else [best]


def counted_as(column: Series) -> str | None:
    """The SQL type of the times that a column's numbers could stand for."""
    if column.type != "number" or not np.isfinite(column.numbers).any():
        return None
    if all(map(_DAY_KEY.fullmatch, column.counts)):
        return "date"
    least, most = np.nanmin(column.numbers), np.nanmax(column.numbers)
    found = [span for span in (_DAYS, _SECONDS, _MILLISECONDS) if span[0] <= least and most <= span[1]]
    if not found or column.named(names.CODE):
        return None
    return "timestamptz" if found != [_DAYS] else "date" if column.is_discrete else "timestamp"


def _acts_as_time(column: Series, key: Series | None) -> bool:
    """Whether it does what keys, postcodes and telephone numbers of the same size don't."""
    if key is None or key is column or column.distinct < 5 or column.named(names.MEASURE, *names.KEYS):
        return False
    numbers = column.numbers[column.codes >= 0]
    rises, is_of_baskets = (np.diff(numbers) >= 0).mean() > 0.98, key.determines(column)
    if counted_as(column) != "timestamptz":
        return is_of_baskets and (numbers[0] > _DAYS[1] or (rises and column.distinct < 0.9 * key.distinct))
    is_spread = numbers.max() <= _SECONDS[1] and np.ptp(numbers) > max(86_400, 30 * column.distinct)
    return bool(is_spread and (rises or (not is_of_baskets and column.distinct > 0.5 * column.filled)))


def find_quantity(sample: Sample, key: Series, item: Series) -> Series | None:
    """One with a quantity's name may hold text, which the caller has to refuse."""
    full = [column for column in apart_from(own_columns(sample), key, item) if column.share_filled > 0.5]
    if named := [column for column in full if column.named(names.QUANTITY)]:
        return min(named, key=lambda column: (column.type != "number", key.determines(column)))
    numbers = [column for column in full if column.type == "number"]
    found = [
        column
        for column in numbers
        if (column.is_count and not _are_stars(column))
        or (column.named(names.SOME_QUANTITY) and np.nanmedian(column.numbers) > 0)
        if not column.named(names.MEASURE, names.LINE_KEY, names.CODE, names.TIME)
        if not (key.determines(column) or item.determines(column) or is_place(column, key))
    ]
    factors = [
        c for c in found if any(_explained(total, c, item) > 0.3 for total in numbers if total is not c)
    ]
    found = factors or [column for column in found if column.named(names.SOME_QUANTITY)] or found
    return found[0] if len(found) == 1 else None


def _are_stars(column: Series) -> bool:
    return bool(np.nanmax(column.numbers) == 5 and np.nanmedian(column.numbers) >= 3)


def find_value(sample: Sample, key: Series, item: Series, quantity: Series | None) -> list[Series]:
    """The line's own total, or its quantity and the price of one, or none."""
    numbers = [c for c in apart_from(sample, key, item) if c.type == "number" and c.share_filled > 0.5]
    # The total of an order stands on each of its lines.
    numbers = [
        c for c in numbers if c is not quantity and (c.named(names.UNIT_PRICE) or not key.determines(c))
    ]
    totals = [c for c in own_columns(numbers) if _is_total(c, quantity)]
    prices = [c for c in numbers if c.named(names.UNIT_PRICE, names.PRICE)]
    prices.sort(key=lambda column: (column.table is not None, not column.named(names.UNIT_PRICE)))
    if named := [column for column in totals if column.named(names.LINE_TOTAL)]:
        return named[:1]
    if quantity is None:
        return prices[:1]
    if prices:
        is_for_all = not prices[0].named(names.UNIT_PRICE) and _explained(prices[0], quantity, item) > 0
        return [c for c in totals if c is prices[0]] if is_for_all else [quantity, prices[0]]
    money = [c for c in numbers if not c.named(names.NO_REVENUE, names.CODE) and np.mean(c.numbers > 0) > 0.9]
    grown = [c for c in money if _explained(c, quantity, item) > 0.3]
    grown += [total for total in money for price in money if is_product(total, quantity, price)]
    if grown := [column for column in grown if column in totals]:
        # The others are its cost, or its tax.
        return [max(grown, key=lambda column: np.nansum(column.numbers))]
    prices = [c for c in money if np.nansum(c.numbers % 1) and c.pairs(item).different <= 3 * item.distinct]
    prices = own_columns(prices) or prices
    return [quantity, prices[0]] if len(prices) == 1 else []


def _is_total(column: Series, quantity: Series | None) -> bool:
    if quantity is None:
        # An amount in whole numbers may well be the quantity.
        return not (column.is_discrete and column.name.lower() == "amount")
    # Without a sign of its own, a return would add to the value.
    return not np.any((quantity.numbers < 0) & (column.numbers > 0))


def _explained(paid: Series, quantity: Series, item: Series) -> float:
    """By what share an item has fewer other prices, once they are divided by the quantity."""
    rows = (item.codes >= 0) & np.isfinite(paid.numbers) & (np.abs(quantity.numbers) > 0)
    items, totals = item.codes[rows].tolist(), paid.numbers[rows]
    before, after = (
        len(set(zip(items, prices.round(2).tolist(), strict=True))) - len(set(items))
        for prices in (totals, totals / quantity.numbers[rows])
    )
    return 1 - after / before if before else 0


def find_customer(sample: Sample, key: Series, item: Series) -> Series | None:
    """Each basket has one, who may come again. A key that most baskets share stands for guests."""
    found = [
        c for c in sample if c is not item and c.is_discrete and c.share_filled > 0.2 and c.chance < 0.25
    ]
    found = [column for column in found if key.determines(column) and not column.is_text]
    for pattern in (names.PERSON, names.CONTACT):
        if named := [column for column in found if column.named(pattern)]:
            # Some shops give a customer another number at each order.
            return min(named, key=lambda c: (-c.filled, not c.named(names.CODE), c.distinct == key.distinct))
    # Stores and cashiers are few. Days never come back, and a total, a size or an age is no name.
    found = [
        column
        for column in found
        if max(30, key.distinct / 20) <= column.distinct < 0.95 * key.distinct and not column.is_in_runs
        if not column.named(names.OTHER_PARTY, names.MEASURE, names.TIME, names.SIZE, names.SOME_QUANTITY)
        if column.share_filled > 0.6 and not column.is_amount and not np.all(column.numbers < 120)
    ]
    return next((column for column in found if all(map(column.determines, found))), None)


def find_categories(sample: Sample, item: Series, label: Series | None) -> list[Series]:
    """Classes that other tables have for the items, each within the next."""
    most = min(item.distinct, label.distinct if label else item.distinct) / 1.5
    found = [c for c in words_about(sample, item) if c.distinct <= most and not c.is_prose]
    found = [c for c in found if c.named(names.CATEGORY)] or [c for c in found if c.distinct > 2]
    chains = [[column] for column in found if column.share_filled > 0.5]
    for chain in chains:
        for column in sorted(found, key=lambda column: -column.distinct):
            if column.distinct < chain[-1].distinct and chain[-1].determines(column):
                chain.append(column)
    return max(chains, key=len, default=[])[:_MOST_CATEGORIES]
