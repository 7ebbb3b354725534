"""Which columns give a line's value."""

from pgsluice.guessing import names
from pgsluice.guessing.sample import Sample, Series
from pgsluice.loading.options import NUMBERS


def find_value(sample: Sample, basket: Series, item: Series, quantity: Series | None) -> list[Series]:
    """The line's own total, or its quantity and the price of one, or none."""
    numbers = [c for c in sample if c.type in NUMBERS and c.share_filled > 0.5 and c not in (item, quantity)]
    # The total of an order stands on each of its lines.
    numbers = [c for c in numbers if c.named(names.UNIT_PRICE) or not basket.determines(c)]
    totals = [c for c in numbers if c.named(names.LINE_TOTAL) and _is_total(c, quantity)]
    prices = [c for c in numbers if c.named(names.UNIT_PRICE)] or [c for c in numbers if c.named(names.PRICE)]
    if totals or not prices:
        return totals[:1]
    price = prices[0]
    if quantity is None or (not price.named(names.UNIT_PRICE) and _grows_with(price, quantity, item)):
        return [price] if _is_total(price, quantity) else []
    return [quantity, price]


def _is_total(column: Series, quantity: Series | None) -> bool:
    if quantity is None:
        # An amount in whole numbers may well be the quantity.
        return not (column.is_discrete and column.name.lower() == "amount")
    # Without a sign of its own, a return would add to the value.
    return not any(count[0] == "-" and float(total) > 0 for total, count in column.pairs(quantity))


def _grows_with(price: Series, quantity: Series, item: Series) -> bool:
    """Whether an item has fewer prices once they are divided by the quantity."""
    rows = zip(item.values, price.values, quantity.values, strict=True)
    lines = {(code, float(paid), float(n)) for code, paid, n in rows if paid and n and float(n)}
    return len({(code, round(paid / n, 2)) for code, paid, n in lines}) < len({line[:2] for line in lines})
