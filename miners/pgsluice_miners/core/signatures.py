"""The types that a kernel is called with, as text that holds for every version of Python and Numba."""

import json
from collections.abc import Iterable
from pkgutil import resolve_name
from typing import Any

import numpy as np
from numba import from_dtype, types


def spelled(arguments: Iterable[Any]) -> str:
    """
    >>> spelled([types.int32[:, ::1], types.UniTuple(types.int64, 2)])
    '["int32 2C",["int64","int64"]]'
    """
    return json.dumps(list(map(_plain, arguments)), separators=(",", ":"))


def parsed(text: str) -> tuple[Any, ...]:
    """The reverse of `spelled`, for what Python may pass to a kernel: arrays, numbers, None and tuples."""
    return tuple(map(_typed, json.loads(text)))


def _plain(type_: Any) -> object:
    if isinstance(type_, types.Array):
        element = str(type_.dtype)
        if isinstance(type_.dtype, types.Record):
            element = ",".join(f"{name}:{field}" for name, field in type_.dtype.members)
        traits = " readonly" * (not type_.mutable) + " unaligned" * (not type_.aligned)
        return f"{element} {type_.ndim}{type_.layout}{traits}"
    if isinstance(type_, types.BaseNamedTuple):
        named = type_.instance_class
        return {f"{named.__module__}:{named.__qualname__}": list(map(_plain, type_))}
    return list(map(_plain, type_)) if isinstance(type_, types.BaseTuple) else str(type_)


def _typed(plain: Any) -> Any:
    if isinstance(plain, list):
        return types.BaseTuple.from_types(list(map(_typed, plain)))
    if isinstance(plain, dict):
        [(name, fields)] = plain.items()
        return types.BaseTuple.from_types(list(map(_typed, fields)), resolve_name(name))
    element, *traits = plain.split()
    if element == "none":
        return types.none
    fields = [tuple(field.split(":")) for field in element.split(",")]
    scalar = from_dtype(np.dtype(fields, align=True) if ":" in element else np.dtype(element))
    if not traits:
        return scalar
    dimensions, layout = int(traits[0][:-1]), traits[0][-1]
    return types.Array(scalar, dimensions, layout, "readonly" in traits, aligned="unaligned" not in traits)
