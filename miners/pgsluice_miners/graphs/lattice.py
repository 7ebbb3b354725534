"""Clusters: the distinct sets of graphs that frequent patterns cover, their order and their descriptions.

They are the extents of a concept lattice (Ganter and Wille, 1999). A cluster costs a subset test against
the clusters that hold its first few graphs, and a visit to each cluster that contains it.

>>> from pgsluice_miners.graphs.miner import Graph, mine_graphs
>>> found = mine_graphs([Graph([("a", None), ("b", None)], []), Graph([("a", None)], [])] * 9)
>>> [cluster.description for cluster in found.clusters], found.parents.tolist()
(['[a]', '[a]; [b]'], [[], [0]])
"""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from pgsluice_miners.core import Array, Ragged, lean_kernel, spans
from pgsluice_miners.errors import TooLarge, TooManyResults
from pgsluice_miners.graphs.growth import PatternSet
from pgsluice_miners.graphs.sets import among

# Links, and patterns named in descriptions, don't count as results, yet must fit in memory.
MAX_PARTS = 20_000_000
# So many of a cluster's graphs rule out nearly all the clusters that don't contain it.
_PROBES = 6

# Columns of `facts`. For each cluster: the size of its largest antecedent, its own labels and edges, and
# marks and a queue for gathering the clusters that contain another.
_MAX_SIZE, _LABELS, _EDGES, _ABOVE, _INDIRECT, _QUEUE = range(6)


class Lattice(NamedTuple):
    """Clusters are numbered from the largest down. Patterns go by their numbers in `PatternSet`."""

    frequent: Array  # the frequent patterns
    cluster_of: Array  # for each of those, the cluster that it covers exactly
    generators: Array  # the places in `frequent` of the most general patterns of each cluster
    examples: Array  # for each cluster, as are the rest, a pattern that covers exactly it
    sizes: Array
    descriptions: Ragged
    parents: Ragged
    antecedents: Ragged  # the larger clusters of which it is a share of at least `min_confidence`
    shared: Array  # how many labels, and how many edges, cover all its graphs
    slots: int  # how many there were


def arrange(
    patterns: PatternSet,
    slots: int,
    minimum: int,
    min_confidence: Fraction | None,
    limit: int,
    last: Lattice | None,
) -> Lattice:
    """Cluster the patterns that cover `minimum` graphs. With no `min_confidence` there are no rules.

    `last` is an earlier lattice of these patterns. It spares nearly all the subset tests.
    """
    counts = patterns.covers.lengths
    frequent = np.flatnonzero(counts >= minimum)
    if len(frequent) > limit:
        raise TooManyResults(limit)
    frequent = frequent[np.argsort(-counts[frequent], kind="stable")]
    numbers: dict[bytes, int] = {}
    offsets, listed = patterns.covers.offsets, patterns.covers.values.data
    rows = map(slice, offsets[frequent].tolist(), offsets[frequent + 1].tolist())
    covers = map(bytes, map(listed.__getitem__, rows))
    cluster_of = np.fromiter((numbers.setdefault(key, len(numbers)) for key in covers), np.int64)
    count = len(numbers)
    del numbers
    examples = frequent[np.unique(cluster_of, return_index=True)[1]]
    firsts, sizes = patterns.covers.offsets[examples], counts[examples]
    is_probe = np.zeros(slots, np.bool_)
    is_probe[patterns.covers.values[spans(firsts, np.minimum(sizes, _PROBES))]] = True

    # Covering is the transitive closure of "is a parent of", and counts only fall along it. So a pattern
    # is most general, or most specific, in its cluster unless a parent, or a child, is in the same one.
    by_pattern = np.full(len(counts), -1)
    by_pattern[frequent] = cluster_of
    steps = patterns.parents.take(frequent)
    child, parent = steps.owners(), steps.values
    inside = cluster_of[child] == by_pattern[parent]
    general, specific = np.ones(len(frequent), np.bool_), by_pattern >= 0
    general[child[inside]] = specific[parent[inside]] = False
    below, parent = cluster_of[child[~inside]], parent[~inside]
    closed = np.flatnonzero(specific)

    facts = np.zeros((count, 6), np.int64)
    if min_confidence is not None:
        over, under = min_confidence.denominator, min_confidence.numerator
        facts[:, _MAX_SIZE] = [
            min(size * over // under, slots) if under else slots for size in sizes.tolist()
        ]
    for column, length in ((_LABELS, 0), (_EDGES, 1)):
        facts[:, column] = np.bincount(cluster_of[patterns.lengths[frequent] == length], minlength=count)
    former = np.full(len(counts), -1)
    if last:
        former[last.frequent] = last.cluster_of
    before = (last.parents, last.sizes, last.slots) if last else (Ragged.of_lists([]), sizes, 0)
    marks = np.zeros((3, max(count, len(before[1]))), np.int64)
    inputs = (
        (firsts, firsts + sizes, patterns.covers.values),
        among(patterns.covers, is_probe).transposed(slots, examples),
        Ragged.of_pairs(below, by_pattern[parent], count),
        Ragged.of_pairs(by_pattern[closed], closed, count),
        Ragged.of_pairs(below[specific[parent]], parent[specific[parent]], count),
    )
    # Memory that is never written is never taken from the system, so there is room for the worst case.
    most = min(count * len(frequent), MAX_PARTS)
    room = min(limit - len(frequent), count * count, 1 << 30)
    values = np.empty(most, np.int32), np.empty(most, np.int32), np.empty(room, np.int32)
    starts, shared = np.zeros((3, count + 1), np.int64), np.zeros((count, 2), np.int64)
    full = _order(
        inputs,
        (former[examples], *before, marks),
        facts,
        np.zeros(len(counts), np.int64),
        starts,
        values,
        shared,
    )
    if full == 1:
        raise TooLarge(f"the clusters' links, or the patterns in their descriptions, are over {MAX_PARTS:,}")
    if full == 2:
        raise TooManyResults(limit)
    filled = (Ragged(first, part[: first[-1]].copy()) for first, part in zip(starts, values, strict=True))
    descriptions, parents, larger = filled
    generators = np.flatnonzero(general)
    return Lattice(
        frequent, cluster_of, generators, examples, sizes, descriptions, parents, larger, shared, slots
    )


@lean_kernel
def _contains(members: Array, low: int, end: int, first: int, last: int) -> bool:
    """Whether `members[low:end]` has all of `members[first:last]`. Both are sorted."""
    for place in range(first, last):
        wanted, stride = members[place], 1
        while stride > 0:
            if low + stride <= end and members[low + stride - 1] < wanted:
                low += stride
                stride *= 2
            else:
                stride //= 2
        if low == end or members[low] != wanted:
            return False
        low += 1
    return True


@lean_kernel
def _order(
    inputs: Any, before: Any, facts: Array, hidden_from: Array, starts: Array, values: Any, shared: Array
) -> int:
    """Fill the last three arguments. Returns 0, or 1 if the parts don't fit, or 2 if the rules don't.

    `holders` has the clusters of each graph that is a probe. For each cluster, `supersets` has some known to
    contain it, `closed` its most specific patterns, and `hidden` those of other clusters that are parents of
    its own.

    `before` has each cluster's number in an earlier lattice, or −1, and that one's parents, sizes and slots;
    then room for marks. What contained a cluster then still has all but its newer graphs. What didn't still
    doesn't, unless the cluster has lost a graph.
    """
    (firsts, ends, members), (holder_starts, holders, _), (superset_starts, supersets, _) = inputs[:3]
    (closed_starts, closed, _), (hidden_starts, hidden, _) = inputs[3:]
    former, (former_starts, former_parents, _), former_sizes, seen, marks = before
    held, was_above, stack = marks[0], marks[1], marks[2]
    descriptions, parents, antecedents = values
    described = linked = ruled = 0
    for cluster in range(facts.shape[0]):
        mark = cluster + 1
        first, last = firsts[cluster], ends[cluster]
        # A cluster that contains this one holds each probe. Those that hold all so far have the mark `holds`.
        holds, low, high = cluster * _PROBES, 0, 0
        for place in range(first, min(first + _PROBES, last)):
            low, high = holder_starts[members[place]], holder_starts[members[place] + 1]
            for holder in range(low, high):
                one = np.uint32(holders[holder])
                held[one] = holds + 1 if place == first or held[one] == holds else 0
            holds += 1
        depth = int(former[cluster] >= 0)
        stack[0] = former[cluster]
        while depth:
            depth -= 1
            other = stack[depth]
            was_above[other] = mark
            for place in range(former_starts[other], former_starts[other + 1]):
                if was_above[former_parents[place]] != mark:
                    was_above[former_parents[place]], stack[depth] = mark, former_parents[place]
                    depth += 1
        newer = last
        while newer > first and members[newer - 1] >= seen:
            newer -= 1
        lost_none = former[cluster] >= 0 and newer - first == former_sizes[former[cluster]]

        # Gather every cluster above this one. Known supersets come first, then the others from the smallest
        # up: what lies above one that is found needs no test.
        facts[0, _QUEUE], queued, done = cluster, 1, 1
        given, known = superset_starts[cluster], superset_starts[cluster + 1] - superset_starts[cluster]
        for turn in range(known + high - low):
            other = supersets[given + turn] if turn < known else holders[high - 1 - turn + known]
            if (turn >= known and held[other] != holds) or other >= cluster or facts[other, _ABOVE] == mark:
                continue
            if turn >= known:
                was = former[other] >= 0 and was_above[former[other]] == mark
                if lost_none and former[other] >= 0 and not was:
                    continue
                if not _contains(members, firsts[other], ends[other], newer if was else first, last):
                    continue
            facts[other, _ABOVE], facts[queued, _QUEUE] = mark, other
            queued += 1
            while done < queued:
                other = facts[done, _QUEUE]
                done += 1
                for place in range(starts[1, other], starts[1, other + 1]):
                    facts[parents[place], _INDIRECT] = mark
                    if facts[parents[place], _ABOVE] != mark:
                        facts[parents[place], _ABOVE], facts[queued, _QUEUE] = mark, parents[place]
                        queued += 1

        # The patterns that cover all its graphs are those of the gathered clusters, its own included.
        for turn in range(queued):
            other = facts[turn, _QUEUE]
            shared[cluster, 0] += facts[other, _LABELS]
            shared[cluster, 1] += facts[other, _EDGES]
            for place in range(hidden_starts[other], hidden_starts[other + 1]):
                hidden_from[hidden[place]] = mark
        for turn in range(queued):
            other = facts[turn, _QUEUE]
            for place in range(closed_starts[other], closed_starts[other + 1]):
                if hidden_from[closed[place]] != mark:
                    if described == descriptions.shape[0]:
                        return 1
                    descriptions[described] = closed[place]
                    described += 1
            if turn > 0 and facts[other, _INDIRECT] != mark:
                if linked == parents.shape[0]:
                    return 1
                parents[linked] = other
                linked += 1
            if turn > 0 and ends[other] - firsts[other] <= facts[cluster, _MAX_SIZE]:
                if ruled == antecedents.shape[0]:
                    return 2
                antecedents[ruled] = other
                ruled += 1
        starts[0, mark], starts[1, mark], starts[2, mark] = described, linked, ruled
    return 0
