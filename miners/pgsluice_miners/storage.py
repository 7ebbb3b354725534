"""A miner as named arrays, and back.

The tree is stored as its paths and its order of members. That is a fifth of the size of its nodes, leaves
out nodes that have fallen out of use, and gives the same tree again.
"""

import json
from typing import Any

import numpy as np

from pgsluice_miners.arrays import Array, Lists, offsets_of
from pgsluice_miners.dictionary import Strings
from pgsluice_miners.fuzzy import scale_from_json, scale_to_json
from pgsluice_miners.lines import Baskets, Lines
from pgsluice_miners.miner import BasketMiner
from pgsluice_miners.support import choice_from_json, choice_to_json
from pgsluice_miners.tree import Tree

Arrays = dict[str, Array]


def pack_strings(name: str, strings: Strings) -> Arrays:
    return {name: strings.joined(), f"{name}_lengths": strings.lengths.astype(np.int32)}


def unpack_strings(name: str, arrays: Arrays) -> Strings:
    return Strings.packed(arrays[name], arrays[f"{name}_lengths"])


def pack_lines(chunks: list[Lines]) -> Arrays:
    arrays = {"chunks": np.array([len(chunks)])}
    for n, lines in enumerate(chunks):
        arrays |= pack_strings(f"keys_{n}", lines.keys) | pack_strings(f"items_{n}", lines.items)
        if lines.quantities is not None:
            arrays |= pack_strings(f"quantities_{n}", lines.quantities)
        for name, column in (("times", lines.times), ("rejected", lines.rejected)):
            if column is not None:
                arrays[f"{name}_{n}"] = column
    return arrays


def unpack_lines(arrays: Arrays) -> list[Lines]:
    return [
        Lines(
            unpack_strings(f"keys_{n}", arrays),
            unpack_strings(f"items_{n}", arrays),
            unpack_strings(f"quantities_{n}", arrays) if f"quantities_{n}" in arrays else None,
            arrays.get(f"times_{n}"),
            arrays.get(f"rejected_{n}"),
        )
        for n in range(arrays["chunks"][0])
    ]


def pack_json(value: object) -> Array:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def unpack_json(array: Array) -> Any:
    return json.loads(array.tobytes())


def save(miner: BasketMiner) -> Arrays:
    reader, tree, fuzzy = miner.reader, miner.tree, miner.fuzzy
    ids = tree.ids()
    notes: dict[str, Any] = {"support": choice_to_json(miner.chosen_support)}
    arrays: Arrays = {
        "ids": ids.astype(np.int32),
        "times": tree.time[ids],
        "ignored": reader.ignored[: len(reader.keys)],
    }
    arrays |= pack_strings("keys", reader.keys.strings(1)) | pack_strings("items", reader.items.strings())
    if fuzzy:
        # Paths follow from the quantities and the terms in force.
        _, _, offsets, items, quantities = fuzzy.holdings.baskets(ids, ids)
        arrays |= pack_strings("quantity_texts", reader.quantities.texts.strings())
        known = len(reader.items)
        arrays |= {
            "quantities": quantities,
            "scales": fuzzy.scale_of[:known],
            "fitted": fuzzy.fitted_at[:known],
        }
        notes["scales"] = list(map(scale_to_json, fuzzy.scales))
        notes["fixed"] = {item: scale_to_json(scale) for item, scale in fuzzy.fixed.items()}
    else:
        offsets, items, _ = tree.paths(ids)
        arrays["rank"] = tree.header.rank
    return arrays | {"sizes": np.diff(offsets).astype(np.int32), "held": items, "notes": pack_json(notes)}


def load(miner: BasketMiner, arrays: Arrays) -> None:
    """Fill a new miner, made with the shape that the saved one had."""
    reader, notes = miner.reader, unpack_json(arrays["notes"])
    reader.keys.add(unpack_strings("keys", arrays))
    reader.add_items(unpack_strings("items", arrays))
    reader.ignored, reader.ignored_lines = arrays["ignored"], int(arrays["ignored"].sum())
    miner.chosen_support = choice_from_json(notes["support"])
    ids, times, held = arrays["ids"].astype(np.int64), arrays["times"], arrays["held"]
    offsets = offsets_of(arrays["sizes"])
    if fuzzy := miner.fuzzy:
        reader.quantities.add(unpack_strings("quantity_texts", arrays))
        fuzzy.fixed = {item: scale_from_json(pair) for item, pair in notes["fixed"].items()}
        baskets = Baskets(ids, times, offsets, held, arrays["quantities"])
        fuzzy.restore(
            baskets, list(map(scale_from_json, notes["scales"])), arrays["scales"], arrays["fitted"]
        )
        miner.tree = Tree.build(ids, times, fuzzy.paths(ids))
    else:
        miner.tree = Tree(arrays["rank"])
        miner.tree.insert(ids, times, Lists(offsets, held, np.ones(len(held), np.uint16)))
