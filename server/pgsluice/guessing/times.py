"""Which columns say when a basket was."""

from pgsluice.guessing import names
from pgsluice.guessing.sample import Sample, Series


def find_time(sample: Sample) -> list[Series]:
    """A date or timestamp, or a date and a time of day, or none. Rows that lack it would be ignored."""
    full = [column for column in sample if column.filled and column.share_filled >= 0.98]
    full = [column for column in full if not column.named(names.OTHER_TIME)]
    moments = sorted((c for c in full if c.is_moment), key=lambda c: (-c.filled, not c.named(names.TIME)))
    clocks = [column for column in full if column.type == "time"]
    return moments[:1] + (clocks[:1] if moments and moments[0].type == "date" else [])
