"""The shape of exports that give an order's fields only on its first line."""

from dataclasses import replace
from itertools import pairwise

from pgsluice.guessing import names
from pgsluice.guessing.sample import Sample, Series, is_partial


def blank_key(sample: Sample) -> Series | None:
    """A key that is given once, and is blank on its order's other lines."""
    keys = [
        column
        for column in sample
        if column.values[0] and column.share_filled < 0.95 and column.is_discrete
        if column.distinct > 0.9 * column.filled and column.distinct > 1
        if column is sample[0] or column.named(names.ORDER, names.VISIT, names.ANY_KEY)
    ]
    # Beside a key that every line has, as in Shopify's exports, it is just one of the order's fields.
    if any(
        c.share_filled == 1 and c.is_in_runs and all(key.distinct <= c.distinct for key in keys)
        for c in sample
    ):
        return None
    return min(keys, key=lambda column: not column.named(names.ORDER), default=None)


def has_first_line_fields(sample: Sample, key: Series) -> bool:
    """Whether there is a column that no later line of an order has."""
    later = [at for at, (above, own) in enumerate(pairwise(key.values), 1) if own == above]
    # A field such as the time of a cancellation may have its first value past the sample.
    columns = (column for column in sample if later and (column.filled or is_partial(sample)))
    return any(not any(column.values[at] for at in later) for column in columns)


def filled_down(sample: Sample, key: Series) -> Sample:
    above = None
    filled = replace(key, values=[above := own or above for own in key.values])
    return [filled if column is key else column for column in sample]
