"""The values of JSON and Parquet as the text of a cell."""

import json
import math
from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any

# A float would turn 1.10 into 1.1. Python writes NaN where a value is missing.
DECODER = json.JSONDecoder(parse_float=Decimal, parse_int=Decimal, parse_constant=lambda _: None)
_ENCODER = json.JSONEncoder(ensure_ascii=False)


def cell_text(value: object) -> str | None:
    if isinstance(value, str) and value.isascii():
        return value
    if isinstance(value, list | tuple | dict | bool):
        return _json(value)
    if isinstance(value, bytes):
        return "\\x" + value.hex()
    # JSON can hold half a character, which Arrow can't.
    return None if value is None else str(value).encode(errors="backslashreplace").decode()


def flattened(record: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    """An object's fields, and those of the objects in it under names such as `customer.id`."""
    for name, value in record.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def array_literal(cell: str) -> str:
    """A JSON list as PostgreSQL writes an array."""
    texts = map(cell_text, DECODER.decode(cell))
    quoted = ("NULL" if t is None else '"' + t.replace("\\", "\\\\").replace('"', '\\"') + '"' for t in texts)
    return "{" + ",".join(quoted) + "}"


def _json(value: object) -> str:
    if isinstance(value, Decimal) or (isinstance(value, float) and math.isfinite(value)):
        return str(value)
    if isinstance(value, dict):
        return "{" + ", ".join([f"{_quoted(str(name))}: {_json(each)}" for name, each in value.items()]) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_json, value)) + "]"
    return _ENCODER.encode(value if value is None or isinstance(value, int) else cell_text(value))


@lru_cache(maxsize=1024)
def _quoted(name: str) -> str:
    """The same few names come in every object."""
    return _ENCODER.encode(cell_text(name))
