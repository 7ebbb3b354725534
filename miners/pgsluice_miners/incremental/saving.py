"""A shard as named arrays.

Only what is in use is saved, so loading it again reclaims the rest, at a cost in step with the number of
lines.
"""

import numpy as np

from pgsluice_miners.baskets.batch import NONE, Baskets, Batch
from pgsluice_miners.baskets.members import Names
from pgsluice_miners.baskets.returns import Returned
from pgsluice_miners.core import Array, Ragged, offsets_of
from pgsluice_miners.core.arrays import narrowed, renumbering
from pgsluice_miners.core.packing import Arrays, pack_strings, unpack_strings
from pgsluice_miners.incremental.shard import Shard

_NAMES = ("items", "item_path_texts", "segment_texts")


def save(shard: Shard, names: Names) -> Arrays:
    reader, (arrays, new_id) = shard.reader, _keys(shard)
    batch = shard.as_batch()
    (ids, contents, quantities), returned = batch.baskets, batch.returned
    arrays |= {"ids": new_id[ids], "times": batch.times, "sizes": narrowed(contents.lengths)}
    numbered = (
        (
            "held",
            np.append(contents.values, returned.members) if len(returned.members) else contents.values,
            "items",
            names.items,
        ),
        ("item_paths", batch.item_paths, "item_path_texts", names.item_paths),
        ("quantities", quantities, "quantity_texts", reader.quantities.texts.strings()),
    )
    for column, numbers, name, texts in numbered:
        used, new = renumbering(numbers, len(texts.starts))
        arrays |= pack_strings(name, texts.take(used))
        arrays[column] = narrowed(numbers) if len(used) == len(new) else narrowed(new.clip(0))[numbers]
    arrays["held"], members = np.split(arrays["held"], [len(contents.values)])
    returned = returned._replace(ids=new_id[returned.ids], members=members)
    arrays |= {f"returned_{name}": column for name, column in returned._asdict().items()}
    used, new = renumbering(batch.segments[batch.segments >= 0], len(names.segments.starts))
    arrays |= pack_strings("segment_texts", names.segments.take(used))
    arrays["segments"] = np.append(new, np.int32(-1))[batch.segments]
    if shard.options.shape.has_customers:
        arrays["customers"] = batch.customers
    return arrays | {"values": batch.values, "line_ids": new_id[batch.line_ids]}


def _keys(shard: Shard) -> tuple[Arrays, Array]:
    """What is saved of the keys in use, and the new id of each."""
    reader, (keys, new_id) = shard.reader, shard.keys_in_use()
    ignored = reader.ignored[keys[keys < len(reader.ignored)]]
    return pack_strings("keys", reader.keys.strings().take(keys[1:])) | {"ignored": ignored}, new_id


def restore(shard: Shard, arrays: Arrays) -> None:
    """Empty the shard, and stage what `save` gave."""
    Shard.__init__(shard, shard.options)
    reader = shard.reader
    reader.keys.reserve(keys := unpack_strings("keys", arrays))
    reader.keys.add(keys)
    reader.ignored = arrays["ignored"]
    reader.ignored_for = reader.ignored.sum(axis=0, dtype=np.int64)
    if shard.grader:
        reader.quantities.add(unpack_strings("quantity_texts", arrays))
    names = Names(*(unpack_strings(name, arrays) for name in _NAMES))
    ids, contents = arrays["ids"].astype(np.int64), Ragged(offsets_of(arrays["sizes"]), arrays["held"])
    baskets = Baskets(ids, contents, arrays["quantities"])
    others = (arrays[name] for name in ("times", "segments", "values", "line_ids", "item_paths"))
    returned = Returned(*(arrays[f"returned_{name}"] for name in Returned._fields))
    customers = arrays["customers"] if shard.options.shape.has_customers else NONE
    shard.stage_batch(Batch._make([ids[:0], names, baskets, *others, returned, customers]))


def restage(shard: Shard, names: Names) -> None:
    restore(shard, save(shard, names))
