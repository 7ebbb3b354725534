"""Parquet. Its values are written out as text, to take the same road as a CSV file's."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from pgsluice.errors import PgsluiceError
from pgsluice.loading.sheet import Array, Batch, Sheet, batch_rows, column_names
from pgsluice.loading.values import cell_text


def read_parquet(content: BinaryIO) -> Sheet:
    import pyarrow.parquet as pq

    def batches() -> Iterator[Batch]:
        first = 1
        with _readable():
            for batch in file.iter_batches(batch_rows(len(schema)), use_threads=False):
                lines = pa.array(range(first, first + len(batch)), pa.int64())
                yield Batch(lines, [_column_text(column) for column in batch.columns])
                first += len(batch)

    with _readable():
        # In nanoseconds, Spark's far dates would wrap round.
        file = pq.ParquetFile(
            content, pre_buffer=False, buffer_size=1 << 20, coerce_int96_timestamp_unit="us"
        )
        schema = file.schema_arrow
    if not schema:
        raise PgsluiceError("it is empty")
    declared = {column.name: type for column in schema if (type := _declared_type(column.type))}
    columns = zip(column_names(schema.names), schema.types, strict=True)
    types = {name: _nested_type(type) for name, type in columns if pa.types.is_nested(type)}
    return Sheet(schema.names, batches(), "row", types, declared=declared, decimal=".")


def _declared_type(type: pa.DataType) -> str | None:
    if pa.types.is_timestamp(type):
        return "timestamptz" if type.tz else "timestamp"
    return "date" if pa.types.is_date(type) else "text" if "string" in str(type) else None


def _is_list(type: pa.DataType) -> bool:
    types = pa.types
    return bool(types.is_list(type) or types.is_large_list(type) or types.is_fixed_size_list(type))


def _nested_type(type: pa.DataType) -> str:
    if not _is_list(type) or pa.types.is_nested(element := type.value_type):
        return "jsonb"
    if pa.types.is_signed_integer(element):
        return "bigint[]"
    if pa.types.is_integer(element) or pa.types.is_floating(element) or pa.types.is_decimal(element):
        return "numeric[]"
    return f"{'boolean' if pa.types.is_boolean(element) else _declared_type(element) or 'text'}[]"


def _portable(type: pa.DataType) -> pa.DataType:
    """Python's own dates end with the year 9999 and have no nanoseconds, and Arrow writes none past 32767."""
    if pa.types.is_struct(type):
        return pa.struct([field.with_type(_portable(field.type)) for field in type])
    if pa.types.is_map(type):
        return pa.map_(_portable(type.key_type), _portable(type.item_type))
    if _is_list(type):
        return pa.large_list(_portable(type.value_type))
    return pa.int64() if pa.types.is_timestamp(type) else pa.string() if pa.types.is_temporal(type) else type


def _restored(value: Any, type: pa.DataType) -> object:
    """A value of the type's portable form, with its timestamps as text and its maps as objects."""
    if value is None:
        return None
    if pa.types.is_struct(type):
        return {field.name: _restored(value[field.name], field.type) for field in type}
    if pa.types.is_map(type):
        return {_restored(key, type.key_type): _restored(each, type.item_type) for key, each in value}
    if _is_list(type):
        return [_restored(each, type.value_type) for each in value]
    return f"{np.datetime64(value, type.unit)}{'Z' * bool(type.tz)}" if pa.types.is_timestamp(type) else value


@contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise PgsluiceError(f"it can't be read as Parquet ({str(error).splitlines()[0]})") from None


def _column_text(column: Array) -> Array:
    if not pa.types.is_nested(column.type) and not isinstance(column.type, pa.BaseExtensionType):
        with suppress(pa.ArrowInvalid):  # Bytes that are no text.
            return column.cast(pa.string())
    values = column.cast(_portable(column.type)).to_pylist()
    if re.search("timestamp|map<", str(column.type)):
        values = [_restored(value, column.type) for value in values]
    return pa.array(map(cell_text, values), pa.string())
