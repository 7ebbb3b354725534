"""Whole columns to and from PostgreSQL as binary arrays, which spares a Python object for every value.

NULL is None in an array of texts, NaN in one of floats, and `NULL` in one of integers. Timestamps are
integers: microseconds from the start of 2000, UTC.
"""

import codecs
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import psycopg
from psycopg.adapt import Dumper
from psycopg.pq import Format
from psycopg.types.string import StrDumperUnknown

from pgsluice.database.connections import Connection
from pgsluice.signs import spelled
from pgsluice_miners.core import Array, Strings, kernel, offsets_of

NULL = np.iinfo(np.int64).min

_LAYOUTS = {"int4": ">i4", "int8": ">i8", "timestamptz": ">i8", "float8": ">f8", "bool": "?"}
_HEADER = struct.Struct(">5i")  # dimensions, has NULL, element type, length, first index
_ARRAY = "pg_catalog.array_send(pg_catalog.array_agg({}))"
# UTF-8 has none of these bytes, and no array starts with one.
_NUMBERS, _END, _ABSENT = 0xFD, 0xFE, 0xFF


def _byte(value: int) -> str:
    return f"pg_catalog.decode('{value:x}', 'hex')"


class Joined(str):
    """An expression whose values come end to end, which PostgreSQL does in two thirds of an array's time."""

    form: str


class Text(Joined):
    """Of type `text`. `_END` stands on both sides of each value."""

    form = f"{_byte(_END)} || pg_catalog.string_agg(coalesce(pg_catalog.textsend({{}}), {_byte(_ABSENT)}), "
    form += f"{_byte(_END)}) || {_byte(_END)}"


class Integer(Joined):
    """Of type `int8`, and never the number `NULL`."""

    form = f"{_byte(_NUMBERS)} || pg_catalog.string_agg(pg_catalog.int8send(coalesce({{}}, '{NULL}')), '')"


def gathered(expressions: Sequence[str]) -> str:
    """A select list that turns each expression into one value for `unpack`."""
    return ", ".join((each.form if isinstance(each, Joined) else _ARRAY).format(each) for each in expressions)


def unpack(sent: bytes | None) -> Strings:
    """The elements of a one-dimensional array, or `Joined` values, in their binary form."""
    data = np.frombuffer(bytearray(sent or b""), np.uint8)
    if sent and sent[0] == _END:
        ends = np.flatnonzero(data == _END)
        starts = ends[:-1] + 1
        return Strings(data, starts, np.where(data[starts] == _ABSENT, -1, ends[1:] - starts))
    if sent and sent[0] == _NUMBERS:
        return Strings(data, np.arange(1, len(data), 8), np.where(data[1:].view(">i8") == NULL, -1, 8))
    count = _HEADER.unpack_from(data.data)[3] if len(data) >= _HEADER.size else 0
    elements = Strings(data, np.empty(count, np.int64), np.empty(count, np.int64))
    _locate(data, _HEADER.size, elements.starts, elements.lengths)
    return elements


def unpack_each(arrays: Strings) -> tuple[Array, Strings]:
    """For unpacked values that are themselves sent arrays: how many elements each has, and all of those."""
    filled, counts = np.flatnonzero(arrays.lengths >= _HEADER.size), np.zeros(len(arrays.starts), np.int64)
    counts[filled] = (
        Strings(arrays.data, arrays.starts[filled] + 12, np.full(len(filled), 4)).joined().view(">i4")
    )
    elements = Strings(arrays.data, np.empty(counts.sum(), np.int64), np.empty(counts.sum(), np.int64))
    _locate_each(arrays.starts + _HEADER.size, offsets_of(counts), elements)
    return counts, elements


def element(text: str) -> str:
    """As it stands in the text of an array."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def elements(literal: str) -> list[str]:
    """Those of an array's text, in which each stands as `element` gives it."""
    if "\\" not in literal:
        return literal.split('"')[1::2]
    return [
        re.sub(r"\\(.)", r"\1", each, flags=re.S)
        for each in re.findall(r'"((?:[^"\\]|\\.)*)"', literal, re.S)
    ]


def column_of(fetched: Sequence[Any]) -> Strings:
    """A column of fetched rows, of type `int8` or `text`, as `unpack` would give it."""
    if not any(isinstance(value, int) for value in fetched):
        return Strings.of(fetched)
    return unpack(pack(np.array([NULL if value is None else value for value in fetched]), "int8").data)


def as_read(type_: str) -> str:
    """The type to cast a column to for `values`: any that `pack` sends as text comes back as text."""
    return "int8" if type_ == "int4" else type_ if type_ in _LAYOUTS else "text"


def values(elements: Strings, type_: str) -> Array:
    """Unpacked elements as an array of this SQL type."""
    if type_ not in _LAYOUTS:
        return elements.texts()
    layout = np.dtype(_LAYOUTS[type_])
    result = np.full(
        len(elements.starts), {"i": NULL, "f": np.nan, "b": False}[layout.kind], layout.newbyteorder("=")
    )
    result[elements.lengths >= 0] = elements.joined().view(layout)
    return result


@dataclass(frozen=True)
class Packed:
    """An array for a binary query parameter, `%b`."""

    data: bytes
    oid: int


def codec_of(connection: Connection) -> str | None:
    """Python's name for the database's encoding, or None if all text is to be sent as it is."""
    name = str(connection.info.parameter_status("server_encoding"))
    try:
        codec = codecs.lookup(name.replace("WIN", "cp").replace("KOI8", "koi8_")).name
    except LookupError:
        return None
    return None if codec == "utf-8" else codec


def as_stored(column: Array, codec: str | None) -> Array:
    """A column as a connection that `spell_signs` writes it."""
    if codec is None or column.dtype != object:
        return column
    return np.fromiter((spelled(text, codec) if isinstance(text, str) else text for text in column), object)


def spell_signs(connection: Connection) -> None:
    """From now on, spell out what the database's encoding lacks. No text from the source has any of that."""
    if codec := codec_of(connection):

        class Texts(StrDumperUnknown):
            def dump(self, obj: str) -> psycopg.abc.Buffer | None:
                return super().dump(spelled(obj, codec))

        class Columns(_PackedDumper):
            def dump(self, obj: Packed) -> bytes:
                if obj.oid != psycopg.postgres.types["text"].array_oid:
                    return obj.data
                return pack(as_stored(unpack(obj.data).texts(), codec), "text").data

        connection.adapters.register_dumper(str, Texts)
        connection.adapters.register_dumper(Packed, Columns)


def pack(column: Array, type_: str) -> Packed:
    """A column as an array of a type in `_LAYOUTS`; for any other type, of `text`."""
    if type_ in _LAYOUTS:
        layout = np.dtype(_LAYOUTS[type_])
        absent = np.isnan(column) if layout.kind == "f" else column.astype(np.int64) == NULL
        starts = np.arange(len(column)) * layout.itemsize
        elements = Strings(
            column.astype(layout).view(np.uint8), starts, np.where(absent, -1, layout.itemsize)
        )
    else:
        type_, elements = "text", Strings.of(column)
    info = psycopg.postgres.types[type_]
    data = np.empty(_HEADER.size + 4 * len(column) + np.maximum(elements.lengths, 0).sum(), np.uint8)
    _HEADER.pack_into(data.data, 0, 1, 1, info.oid, len(column), 1)
    _lay_out(elements, data, _HEADER.size)
    return Packed(data.tobytes(), info.array_oid)


class _PackedDumper(Dumper):
    format = Format.BINARY

    def dump(self, obj: Packed) -> bytes:
        return obj.data

    def get_key(self, obj: Packed, format: psycopg.adapt.PyFormat) -> psycopg.abc.DumperKey:
        return (Packed, obj.oid)  # type: ignore[return-value]

    def upgrade(self, obj: Packed, format: psycopg.adapt.PyFormat) -> "_PackedDumper":
        typed = type(self)(Packed)
        typed.oid = obj.oid
        return typed


# It serves the connections that are opened from now on.
psycopg.adapters.register_dumper(Packed, _PackedDumper)


@kernel
def _locate(data: Array, at: int, starts: Array, lengths: Array) -> None:
    """Each element is a big-endian 32-bit length, -1 for NULL, and then its bytes."""
    for i in range(len(starts)):
        length = np.int32((data[at] << 24) | (data[at + 1] << 16) | (data[at + 2] << 8) | data[at + 3])
        starts[i], lengths[i] = at + 4, length
        at += 4 + max(lengths[i], 0)


@kernel
def _lay_out(elements: Strings, data: Array, at: int) -> None:
    """The reverse of `_locate`."""
    source, starts, lengths = elements
    for i in range(len(starts)):
        for k in range(4):
            data[np.uint64(at + k)] = (lengths[i] >> (24 - 8 * k)) & 0xFF
        for k in range(lengths[i]):
            data[np.uint64(at + 4 + k)] = source[np.uint64(starts[i] + k)]
        at += 4 + max(lengths[i], 0)


@kernel
def _locate_each(firsts: Array, offsets: Array, elements: Strings) -> None:
    for i in range(len(firsts)):
        own = slice(offsets[i], offsets[i + 1])
        _locate(elements.data, firsts[i], elements.starts[own], elements.lengths[own])
