"""Kernels that read Python's lists of texts and make its tuples, several times sooner than Python would.

They pass objects by their addresses to functions of CPython's stable ABI, and know nothing of how one is laid
out. They keep the interpreter's lock and call no Python code while they read, so no list changes under them.
"""

import sysconfig
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from pgsluice_miners.core.arrays import Array
from pgsluice_miners.core.bits import prefetch
from pgsluice_miners.core.compiling import F, inlined, kernel, lean_kernel
from pgsluice_miners.core.strings import Strings

# Where there is no such lock, only tuples are safe to read.
_READS_LISTS = not sysconfig.get_config_var("Py_GIL_DISABLED")
# Room for an average text, in bytes, at the first try. Pages that stay unwritten cost nothing.
_USUAL = 48
# The characters of the longest integer of 64 bits.
_DIGITS = 20
# So many objects ahead are asked for, as they may lie all over memory.
_AHEAD = 16
# Up to 2 to this power of values are remembered, so that they need not be copied again.
_MEMORY_BITS = 13
_UNREADABLE = -1


def _function(name: str, arguments: int, result: Any = types.intp) -> Any:
    return types.ExternalFunction(name, result(*[types.intp] * arguments))


_hold, _release = _function("Py_IncRef", 1, types.void), _function("Py_DecRef", 1, types.void)
_list_size, _list_item = _function("PyList_Size", 1), _function("PyList_GetItem", 2)
_tuple_size, _tuple_item = _function("PyTuple_Size", 1), _function("PyTuple_GetItem", 2)
_new_tuple, _put_item = _function("PyTuple_New", 1), _function("PyTuple_SetItem", 3, types.intc)
_utf8, _integer = _function("PyUnicode_AsUTF8AndSize", 2), _function("PyLong_AsLongLongAndOverflow", 2)
_untrack = _function("PyObject_GC_UnTrack", 1, types.void)
_clear_error = _function("PyErr_Clear", 0, types.void)
_type_of, _copy = _function("PyObject_Type", 1), _function("memcpy", 3)


class Values(NamedTuple):
    """Those of some groups, one after another."""

    groups: Array  # the place of each one's group
    picks: Array  # and its place among the texts. A value that comes again mostly has the same place
    texts: Strings


def read_texts(groups: list[Any], first: int = 0) -> Values | None:
    """Of lists or tuples, whose places count from `first`. No other thread may have the outer list.

    They may hold strings, or else integers, and None. For any other value the answer is None.

    >>> places, picks, texts = read_texts([[300, -7], (), (None, 300)])
    >>> places.tolist(), texts.texts()[picks].tolist(), read_texts([[0.5]])
    ([0, 0, 2, 2], ['300', '-7', None, '300'], None)
    """
    known = id(list) * _READS_LISTS, id(tuple), id(int), id(None)
    places, picks, texts, room = _read(id(groups), first, known, 0)
    while room > len(texts.data):
        places, picks, texts, room = _read(id(groups), first, known, room)
    return None if room == _UNREADABLE else Values(places, picks, texts)


def tuples_of(words: Array, rows: Array, picks: Array) -> Array:
    """For these rows of an itemset matrix, tuples of their members' words, which are strings.

    >>> tuples_of(np.array(["jam", "tea"], object), np.array([[0, 1], [1, -1]]), np.array([1, 0])).tolist()
    [('tea',), ('jam', 'tea')]
    """
    words, tuples = words.astype(object), np.empty(len(picks), object)
    rows, picks = np.ascontiguousarray(rows, np.int32), np.ascontiguousarray(picks, np.int64)
    _write(_addresses(words), rows, picks, _addresses(tuples))
    return tuples


def _addresses(objects: Array) -> Array:
    """A view, which the caller must not keep for longer than the objects."""
    interface = objects.__array_interface__ | {"typestr": np.dtype(np.intp).str, "descr": None}
    return np.asarray(SimpleNamespace(__array_interface__=interface))


def _locked_kernel(function: F) -> F:
    """One that keeps the interpreter's lock."""
    compiled = kernel(function)
    vars(compiled)["targetoptions"]["nogil"] = False
    return compiled


def _load_pair(_context: Any, address: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.load(builder.inttoptr(arguments[0], ir.IntType(16).as_pointer()), align=1)

    return types.uint16(address), emit


_pair_at = intrinsic(_load_pair)  # the two bytes at an address


@inlined
def _key_of(text: int, length: int) -> Any:
    """An odd number that only this text of 1 to 7 bytes has. A NUL follows it, which may be read too."""
    key: Any = length << 2 | 1
    for k in range(4):
        at = min(2 * k, length - 1)
        key |= np.int64(_pair_at(text + at)) << 8 * at + 8
    return key


@inlined
def _sort_of(value: int) -> int:
    """Its type, which lives as long as it does."""
    sort: int = _type_of(value)
    _release(sort)
    return sort


@lean_kernel
def _spell(number: int, data: Array, end: int) -> int:
    """Write an integer so that it ends there. Returns where it starts."""
    rest, ten, start = np.uint64(abs(number)), np.uint64(10), end
    while rest or start == end:
        start -= 1
        data[np.uint64(start)], rest = np.uint64(ord("0")) + rest % ten, rest // ten
    if number < 0:
        start -= 1
        data[start] = ord("-")
    return start


@_locked_kernel
def _read(groups: int, first: int, known: tuple[int, ...], room: int) -> tuple[Array, Array, Strings, int]:
    """The fields of `Values`, and the room that the texts need, or `_UNREADABLE`."""
    sizes, are_lists = np.empty(_list_size(groups), np.int64), np.empty(_list_size(groups), np.bool_)
    for at in range(len(sizes)):
        group = _list_item(groups, at)
        sort = _sort_of(group)
        if sort != known[0] and sort != known[1]:
            return np.empty(0, np.int32), sizes, Strings(np.empty(0, np.uint8), sizes, sizes), _UNREADABLE
        are_lists[at] = sort == known[0]
        sizes[at] = _list_size(group) if are_lists[at] else _tuple_size(group)
    places, picks, done = np.empty(sizes.sum(), np.int32), np.empty(sizes.sum(), np.int64), np.uint64(0)
    for at in range(len(sizes)):
        group, is_list = _list_item(groups, at), are_lists[at]
        for place in range(sizes[at]):
            picks[done] = _list_item(group, place) if is_list else _tuple_item(group, place)
            places[done], done = first + at, done + np.uint64(1)
    starts, lengths = np.empty(len(picks), np.int64), np.empty(len(picks), np.int64)
    data = np.empty(max(room, _USUAL * len(picks)), np.uint8)
    memory = np.zeros((1 << _MEMORY_BITS, 2), np.int64)
    count, room = _copy_texts(picks, Strings(data, starts, lengths), memory, known[2], known[3])
    return places, picks, Strings(data, starts[:count], lengths[:count]), room


@lean_kernel
def _copy_texts(picks: Array, texts: Strings, memory: Array, int_: int, none: int) -> tuple[int, int]:
    """At first, `picks` has the values' addresses. Returns how many texts there are, and their room.

    Those that don't fit are only measured. A short text or small number is remembered by an odd key that it
    makes up, and any other by its address.
    """
    (data, starts, lengths), count, used, are_integers = texts, 0, 0, True
    target, answers = np.int64(data.ctypes.data), np.int64(lengths.ctypes.data)
    for at in range(len(picks)):
        prefetch(data, picks[np.uint64(min(at + _AHEAD, len(picks) - 1))] - target)
        value, new, text, number = picks[at], np.uint64(count), 0, 0
        key, lengths[new] = value, 0
        if value == none:
            lengths[new] = -1
        elif are_integers and _sort_of(value) == int_:
            number = _integer(value, answers + 8 * count)
            if lengths[new]:  # it has overflowed
                return 0, _UNREADABLE
            key = number << 2 | 3 if number << 2 >> 2 == number else value
        else:
            # This checks the type itself.
            text, are_integers = _utf8(value, answers + 8 * count), False
            if not text:
                _clear_error()
                return 0, _UNREADABLE
            if 0 < lengths[new] < 8:
                key = _key_of(text, lengths[new])
        slot = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - _MEMORY_BITS)
        if memory[slot, 0] != key:
            memory[slot, 0], memory[slot, 1], starts[new], count = key, count, used, count + 1
            used += lengths[new] if text else _DIGITS
            if text and used <= len(data):
                _copy(target + starts[new], text, lengths[new])
            elif value != none and used <= len(data):
                starts[new] = _spell(number, data, used)
                lengths[new] = used - starts[new]
        picks[at] = memory[slot, 1]
    return count, used


@_locked_kernel
def _write(words: Array, rows: Array, picks: Array, out: Array) -> None:
    """A row that is picked again shares its tuple."""
    made, flat, width = np.zeros(len(rows), np.intp), rows.reshape(-1), rows.shape[1]
    for at in range(len(picks)):
        coming, row = picks[min(at + _AHEAD, len(picks) - 1)], np.uint64(picks[at])
        prefetch(flat, coming * width)
        prefetch(made, coming)
        if row >= len(rows):
            raise IndexError("there is no such row")
        if made[row]:
            _hold(made[row])
        else:
            length = 0
            while length < width and 0 <= rows[row, length] < len(words):
                length += 1
            if length < width and rows[row, length] >= 0:
                raise IndexError("a member has no word")
            made[row] = _new_tuple(length)
            if not made[row]:
                _clear_error()
                raise MemoryError
            for column in range(length):
                word = words[np.uint32(rows[row, column])]
                _hold(word)
                _put_item(made[row], column, word)
            # Strings make no cycles, as the collector would find out at a higher price.
            _untrack(made[row])
        _release(out[at])
        out[at] = made[row]
