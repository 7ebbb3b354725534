"""A shard as named arrays.

Its tree is saved as its baskets, which is a fifth of the size of its nodes. Only what is in use is saved, so
loading it again reclaims the rest, at a cost in step with the number of lines.
"""

from typing import Any

import numpy as np

from pgsluice_miners.baskets.batch import NONE, Baskets, Batch
from pgsluice_miners.baskets.lines import PARTS
from pgsluice_miners.baskets.members import Names
from pgsluice_miners.core import Array, Ragged, Strings, offsets_of
from pgsluice_miners.core.arrays import narrowed, renumbering
from pgsluice_miners.core.packing import Arrays, pack_strings, unpack_strings
from pgsluice_miners.incremental.shard import Shard

_NAMES = ("items", "lineage_texts", "segment_texts")


def save(shard: Shard, names: Names) -> Arrays:
    reader, (arrays, new_id) = shard.reader, _keys(shard)
    batch = shard.as_batch()
    ids, contents, quantities = batch.baskets
    arrays |= {"ids": new_id[ids], "times": batch.times, "sizes": narrowed(contents.lengths)}
    numbered = (
        ("held", contents.values, "items", names.items),
        ("lineages", batch.lineages, "lineage_texts", names.lineages),
        ("quantities", quantities, "quantity_texts", reader.quantities.texts.strings()),
    )
    for column, numbers, name, texts in numbered:
        used, new = renumbering(numbers, len(texts.starts))
        arrays |= pack_strings(name, texts.take(used))
        arrays[column] = narrowed(numbers) if len(used) == len(new) else narrowed(new.clip(0))[numbers]
    used, new = renumbering(batch.segments[batch.segments >= 0], len(names.segments.starts))
    arrays |= pack_strings("segment_texts", names.segments.take(used))
    arrays["segments"] = np.append(new, np.int32(-1))[batch.segments]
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
    if reader.ignored.ndim == 1:
        # The released format has no causes.
        reader.ignored = np.outer(reader.ignored, np.equal(PARTS, "item")).astype(np.int32)
    reader.ignored_for = reader.ignored.sum(axis=0, dtype=np.int64)
    if shard.grader:
        reader.quantities.add(unpack_strings("quantity_texts", arrays))
    names = Names(*(unpack_strings(name, arrays) if name in arrays else Strings.of([]) for name in _NAMES))
    ids, contents = arrays["ids"].astype(np.int64), Ragged(offsets_of(arrays["sizes"]), arrays["held"])
    batch = Batch(ids[:0], names, Baskets(ids, contents, arrays.get("quantities", NONE)), arrays["times"])
    others: dict[str, Any] = {name: arrays[name] for name in Batch._field_defaults if name in arrays}
    shard.batches.append(batch._replace(**others))


def restage(shard: Shard, names: Names) -> None:
    restore(shard, save(shard, names))
