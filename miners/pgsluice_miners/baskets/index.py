"""Tid lists: for each member, the baskets that hold it, in order of time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pgsluice_miners.baskets.values import VALUE
from pgsluice_miners.core import Array, Ragged, offsets_of, spans


class BasketList(NamedTuple):
    """Some baskets, as they pass from a shard to whoever follows its changes."""

    times: Array
    segments: Array
    members: Ragged  # with their degrees
    values: Array  # beside the members; empty unless the job has values

    @classmethod
    def joined(cls, parts: Sequence["BasketList"]) -> "BasketList":
        parts = [part for part in parts if len(part.times)] or [EMPTY_LIST]
        if len(parts) == 1:
            return parts[0]
        times, segments, rows, values = zip(*parts, strict=True)
        members = Ragged.stacked(rows)._replace(degrees=np.concatenate([each.degrees for each in rows]))
        return cls(np.concatenate(times), np.concatenate(segments), members, np.concatenate(values))

    def take(self, picks: Array) -> "BasketList":
        offsets, members, degrees = self.members
        lengths = offsets[picks + 1] - offsets[picks]
        places = spans(offsets[picks], lengths)
        rows = Ragged(offsets_of(lengths), members[places], degrees[places])
        return BasketList(
            self.times[picks], self.segments[picks], rows, self.values[places[: len(self.values)]]
        )


EMPTY_LIST = BasketList(np.zeros(0, np.int64), np.zeros(0, np.int32), Ragged.of_lists([]), np.zeros(0, VALUE))


class Values(NamedTuple):
    """By position, a range of entries. An entry is a member of that basket, and the value of its lines."""

    starts: Array
    sizes: Array
    members: Array
    values: Array


@dataclass(frozen=True, eq=False)
class Index:
    """Some baskets, oldest first. A basket's place in this order is its *position*."""

    times: Array
    tids: Ragged  # by member: the rising positions of its baskets, and its degree in each
    values: Values | None = None

    @classmethod
    def of(cls, baskets: BasketList) -> "Index":
        order, (offsets, members, _) = np.argsort(baskets.times, kind="stable"), baskets.members
        values = Values(
            offsets[order], baskets.members.lengths[order].astype(np.int32), members, baskets.values
        )
        return cls(baskets.times[order], baskets.members.transposed(baskets.members.width, order), values)

    def __len__(self) -> int:
        return len(self.times)

    def holds_any(self, members: Array) -> Array:
        """By position. A member that has come since is in no basket."""
        holds = np.zeros(len(self), np.bool_)
        holds[self.tids.take(members[members < self.tids.height]).values] = True
        return holds

    @cached_property
    def distinct_degrees(self) -> int:
        if (highest := int(self.tids.degrees.max(initial=0))) <= 1:
            return highest
        seen = np.zeros(highest + 1, np.bool_)
        seen[self.tids.degrees] = True
        return int(np.count_nonzero(seen))
