"""Byte strings in bulk, and a hash table that numbers them: keys, items and itemsets."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from pgsluice_miners.core.arrays import Array, offsets_of, with_room
from pgsluice_miners.core.compiling import inlined, kernel, lean_kernel

_BATCH = 1 << 17
# A dictionary of up to so many strings stays in the processor's cache.
_CACHED = 1 << 15


class Strings(NamedTuple):
    """String `i` is `lengths[i]` bytes of `data` from `starts[i]`. A length of -1 is NULL."""

    data: Array  # uint8
    starts: Array  # int64
    lengths: Array  # int64

    @classmethod
    def of(cls, texts: Iterable[str | None] | Array) -> "Strings":
        """Texts as UTF-8."""
        column = np.fromiter(texts, object)
        present = np.not_equal(column, None)  # type: ignore[call-overload]
        encoded = list(map(str.encode, column[present]))
        lengths = np.full(len(column), -1, np.int64)
        lengths[present] = np.fromiter(map(len, encoded), np.int64)
        return cls.packed(np.frombuffer(bytearray().join(encoded), np.uint8), lengths)

    @classmethod
    def packed(cls, data: Array, lengths: Array) -> "Strings":
        """Strings that lie end to end in `data`."""
        return cls(data, offsets_of(np.maximum(lengths, 0))[:-1], lengths.astype(np.int64))

    @classmethod
    def of_numbers(cls, *columns: Array) -> "Strings":
        """One string for each row of these integer columns."""
        data = np.column_stack(columns).astype(np.int64, order="C")
        return cls.packed(data.reshape(-1).view(np.uint8), np.full(len(data), 8 * len(columns)))

    @classmethod
    def of_rows(cls, rows: Array) -> "Strings":
        """One string for each row of an itemset matrix, whatever its padding."""
        rows = np.ascontiguousarray(rows, np.int32)
        starts = np.arange(len(rows)) * (4 * rows.shape[1])
        return cls(rows.reshape(-1).view(np.uint8), starts, _sizes(rows))

    def take(self, picks: Array | slice) -> "Strings":
        return Strings(self.data, self.starts[picks], self.lengths[picks])

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets just these strings, of all that `data` may hold."""
        return Strings.packed, (self.joined(), self.lengths)

    def joined(self) -> Array:
        """The bytes of all strings, end to end."""
        data = np.empty(np.maximum(self.lengths, 0).sum(), np.uint8)
        _copy(self, data, offsets_of(np.maximum(self.lengths, 0)))
        return data

    def texts(self) -> Array:
        """An object array of `str`, with None for NULL."""
        # Splitting is quicker than slicing, and UTF-8 never has this byte.
        offsets = offsets_of(np.maximum(self.lengths, 0) + 1)
        data = np.full(offsets[-1], 0xFF, np.uint8)
        _copy(self, data, offsets)
        texts = np.fromiter(map(bytes.decode, data.tobytes().split(b"\xff")), object, len(self.lengths))
        texts[self.lengths < 0] = None
        return texts


class Dictionary:
    """Numbers distinct strings from 0, in the order in which they first come.

    >>> Dictionary().add(Strings.of(["tea", "jam", None, "tea"])).tolist()
    [0, 1, -1, 0]
    """

    def __init__(self, strings: Strings | None = None) -> None:
        self._size = 0
        self._data = np.zeros(8, np.uint8)
        self._offsets = np.zeros(1, np.int64)
        self._table = np.full(2, -1, np.int32)
        if strings is not None:
            self.add(strings)

    def __len__(self) -> int:
        return self._size

    def strings(self, first: int = 0) -> Strings:
        """The strings numbered `first` and above."""
        offsets = self._offsets[first : self._size + 1]
        return Strings(self._data[: offsets[-1]], offsets[:-1], np.diff(offsets))

    def add(self, strings: Strings) -> Array:
        """The strings' numbers, with new ones for those not seen before; -1 for NULL."""
        numbers = np.empty(len(strings.starts), np.int32)
        # Room is made as if every string were new, so a long column goes in by batches.
        for first in range(0, len(numbers), _BATCH):
            part = slice(first, first + _BATCH)
            batch = strings.take(part)
            self.reserve(batch)
            self._size = self._look_up(batch, self._size, True, numbers[part])
        return numbers

    def find(self, strings: Strings) -> Array:
        """The strings' numbers; -1 for NULL and for those not seen before."""
        numbers = np.empty(len(strings.starts), np.int32)
        self._look_up(strings, self._size, False, numbers)
        return numbers

    def _look_up(self, strings: Strings, size: int, add: bool, out: Array) -> int:
        padded = strings._replace(data=with_room(strings.data, 8))
        return _number(padded, (self._data, self._offsets, self._table), size, add, out)

    def reserve(self, strings: Strings) -> None:
        """Make room at once for strings that are all new."""
        # A byte more for each makes up for the -1 of NULL.
        size = int(strings.lengths.sum()) + (count := len(strings.starts))
        self._data = with_room(self._data, int(self._offsets[self._size]) + size)
        self._offsets = with_room(self._offsets, self._size + count + 1)
        if 2 * (self._size + count) > len(self._table):
            self._table = np.full(2 << (self._size + count).bit_length(), -1, np.int32)
            # Numbering our own strings again copies each onto itself, and fills the new table.
            self._look_up(self.strings(), 0, True, np.empty(self._size, np.int32))


def as_text(value: object) -> str:
    """A string is its own characters, even one that prints as something else, as in an `Enum`."""
    return str.__str__(value) if isinstance(value, str) else str(value)


def distinct(strings: Strings) -> tuple[Array, Array]:
    """Where each distinct string stands once, and each string's number among the distinct ones."""
    dictionary = Dictionary()
    numbers = dictionary.add(strings)
    places = np.empty(len(dictionary), np.int64)
    places[numbers] = np.arange(len(numbers))
    return places, numbers


@kernel
def _sizes(rows: Array) -> Array:
    """In bytes. NumPy is slow to sum many short rows."""
    sizes = np.zeros(len(rows), np.int64)
    for i in range(len(rows)):
        for column in range(rows.shape[1]):
            sizes[i] += 4 * (rows[i, column] >= 0)
    return sizes


@lean_kernel
def _copy(strings: Strings, data: Array, targets: Array) -> None:
    source, starts, lengths = strings
    for i in range(len(starts)):
        for k in range(lengths[i]):
            data[np.uint64(targets[i] + k)] = source[np.uint64(starts[i] + k)]


@inlined
def _word(data: Array, start: int) -> Any:
    """Eight bytes as one number. This compiles to one load."""
    word = np.uint64(0)
    for k in range(8):
        word |= np.uint64(data[np.uint64(start) + np.uint64(k)]) << np.uint64(8 * k)
    return word


@inlined
def _short(data: Array, start: int, length: int) -> Any:
    """The same for a string of up to eight bytes. `data` has at least eight."""
    at, wanted = (
        min(start, len(data) - 8),
        (np.uint64(length < 8) << np.uint64(8 * length & 63)) - np.uint64(1),
    )
    return _word(data, at) >> np.uint64(8 * (start - at) & 63) & wanted


@inlined
def _hash(source: Array, start: int, length: int) -> Any:
    """A long string goes by four words at a time, which may overlap, so that its length seldom matters."""
    odd, half, code = np.uint64(0x9E3779B97F4A7C15), np.uint64(32), np.uint64(length)
    if length <= 8:
        code = (code + _short(source, start, length)) * odd
    else:
        for block in range(0, length, 32):
            for k in range(4):
                code = (code ^ code >> half ^ _word(source, start + min(block + 8 * k, length - 8))) * odd
    return (code ^ code >> half) * odd >> half


@inlined
def _is_same(source: Array, start: int, length: int, data: Array, offsets: Array, number: int) -> bool:
    other, block = offsets[np.uint32(number)], 0
    differ = np.uint64(offsets[np.uint32(number + 1)] - other - length)
    if length <= 8:
        differ |= _short(source, start, length) ^ _short(data, other, length)
    else:
        while block < length and not differ:
            for k in range(4):
                at = min(block + 8 * k, length - 8)
                differ |= _word(source, start + at) ^ _word(data, other + at)
            block += 32
    return not differ


@lean_kernel
def _number(strings: Strings, known: tuple[Array, Array, Array], size: int, add: bool, out: Array) -> int:
    """Look strings up by linear probing, adding new ones if `add`. Returns the dictionary's new size."""
    source, starts, lengths = strings
    data, offsets, table = known
    mask = np.uint64(len(table) - 1)
    for i in range(len(starts)):
        start, length = starts[i], lengths[i]
        if length < 0:
            out[i] = -1
            continue
        if size > _CACHED and i > 1:
            # A key is mostly the same as the last, and results come in the same order at every run.
            step = out[i - 1] - out[i - 2]
            number = out[i - 1] + step if 0 <= step <= 1 else -1
            if 0 <= number < size and _is_same(source, start, length, data, offsets, number):
                out[i] = number
                continue
        place = _hash(source, start, length) & mask
        while table[place] >= 0 and not _is_same(source, start, length, data, offsets, table[place]):
            place = (place + np.uint64(1)) & mask
        if add and table[place] < 0:
            end = offsets[size]
            for k in range(length):
                data[np.uint64(end + k)] = source[np.uint64(start + k)]
            offsets[size + 1], table[place] = end + length, size
            size += 1
        out[i] = table[place]
    return size
