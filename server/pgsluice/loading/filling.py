"""Exports that give an order's fields only on its first line."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pgsluice.loading.sheet import Array, Batch


class Filler:
    """Copies a field down its order's lines, if no later line of any order has that field.

    A line goes on with the order above if its key is the same or blank. The file is watched whole before
    any is filled, so that a blank in a field of the lines, such as a missing SKU, stays blank.
    """

    def __init__(self, key: str, names: Sequence[str]) -> None:
        self._key = key
        self._last = pa.nulls(1, pa.string())
        self._of_orders = set(names)
        self._on_first_lines: set[str] = set()

    def watch(self, columns: Mapping[str, Array]) -> None:
        later = pc.invert(self._starts(columns[self._key]))
        for name in list(self._of_orders):
            if columns[name].null_count < len(later):
                self._on_first_lines.add(name)
            if name != self._key and pc.and_(later, columns[name].is_valid()).true_count:
                self._of_orders.remove(name)

    def filled(self, batches: Iterator[Batch], names: Sequence[str]) -> Iterator[Batch]:
        self._last = pa.nulls(1, pa.string())
        above = dict.fromkeys(self._of_orders & self._on_first_lines, self._last)
        for lines, columns in batches:
            values = dict(zip(names, columns, strict=True))
            starts = self._starts(values[self._key]).to_numpy(zero_copy_only=False)
            firsts = np.maximum.accumulate(np.where(starts, np.arange(len(starts)) + 1, 0))
            for name in above:
                values[name] = pa.concat_arrays([above[name], values[name]]).take(firsts)
                above[name] = values[name][-1:]
            yield Batch(lines, list(values.values()))

    def _starts(self, keys: Array) -> Array:
        keys = pc.utf8_trim_whitespace(keys.cast(pa.string()))
        keys = pc.if_else(pc.equal(keys, ""), None, keys)
        keys = pc.fill_null_forward(pa.concat_arrays([self._last, keys]))
        self._last = keys[-1:]
        return pc.not_equal(keys[1:], keys[:-1]).fill_null(True)
