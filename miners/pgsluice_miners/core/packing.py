"""Strings and JSON as named arrays, the form in which a miner is saved."""

import json
from typing import Any

import numpy as np

from pgsluice_miners.core.arrays import Array
from pgsluice_miners.core.strings import Strings

Arrays = dict[str, Array]


def pack_strings(name: str, strings: Strings) -> Arrays:
    return {name: strings.joined(), f"{name}_lengths": strings.lengths.astype(np.int32)}


def unpack_strings(name: str, arrays: Arrays) -> Strings:
    return Strings.packed(arrays[name], arrays[f"{name}_lengths"])


def pack_json(value: object) -> Array:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def unpack_json(array: Array) -> Any:
    return json.loads(array.tobytes())
