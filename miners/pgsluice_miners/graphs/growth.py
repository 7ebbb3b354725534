"""Frequent graph patterns, grown a relation at a time; and a search for known patterns in new graphs.

Growth is breadth first, and each pattern is extended only in the graphs that it covers (see `matching`).

>>> from pgsluice_miners.graphs.miner import Graph, mine_graphs
>>> [pattern.text for pattern in mine_graphs([Graph([("a", None)] * 2, [(0, "r", 1)])] * 2).patterns]
['[a]', '[a]->(r)->[a]']
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain

import numpy as np

from pgsluice_miners.core import Array, Dictionary, Ragged, Strings, offsets_of, workers
from pgsluice_miners.core.arrays import batches
from pgsluice_miners.errors import TooLarge, TooManyResults
from pgsluice_miners.graphs.adjacency import Adjacency, lay_out
from pgsluice_miners.graphs.canonical import MAX_LENGTH, canonical
from pgsluice_miners.graphs.encoding import LOOP, Graphs, Symbols
from pgsluice_miners.graphs.matching import Extensions, extend, ways_to_grow
from pgsluice_miners.graphs.vocabulary import Vocabulary, frequent

# The most (extension, graph) pairs that a task could find, unless it has a single pattern.
_TASK = 4_000_000
# Few patterns can still cover more than memory holds.
MAX_COVERED = 200_000_000


class PatternSet:
    """A set of patterns that holds every generalisation of its members.

    They are numbered by length: the vocabulary's labels, then its edges, then the longer ones.
    """

    def __init__(self, vocabulary: Vocabulary, codes: list[Array], parents: Ragged, covers: Ragged) -> None:
        self.vocabulary = vocabulary
        # The canonical codes of the patterns with 0, 1, 2, … relations.
        self.by_length = codes
        # For each pattern, those that have one relation less, or one concept a step more general.
        self.parents = parents
        # For each pattern, the graphs that it covers, in rising order.
        self.covers = covers
        self.firsts = offsets_of(np.fromiter(map(len, codes), np.int64))

    @cached_property
    def lengths(self) -> Array:
        return np.repeat(np.arange(len(self.by_length)), np.diff(self.firsts))

    @cached_property
    def _numbers(self) -> Dictionary:
        """Of the patterns that have a relation, by their codes."""
        numbers = Dictionary()
        for codes in self.by_length[1:]:
            numbers.add(_keys(codes))
        return numbers

    def edges_of(self, length: int) -> Array:
        """For the patterns of this length, the number of each relation as a pattern of its own."""
        numbers: Array = (self.by_length[length] >> 8) + self.firsts[1]
        return numbers

    @cached_property
    def concepts(self) -> Ragged:
        """For each pattern, its distinct labels."""
        ends = self.vocabulary.edges[:, ::2]
        rows, labels = [np.arange(self.firsts[1])], [np.arange(self.firsts[1])]
        for length, codes in enumerate(self.by_length[1:], 1):
            rows.append(np.arange(*self.firsts[length : length + 2]).repeat(2 * length))
            labels.append(ends[codes >> 8].ravel())
        owners, values = np.concatenate(rows), np.concatenate(labels)
        return Ragged.of_pairs(owners[values != LOOP], values[values != LOOP], self.firsts[-1])

    @cached_property
    def leaves(self) -> Ragged:
        """For each pattern, its relations to a concept from which none leads on, as patterns of their own."""
        masks = [
            (codes[:, :, None] & 15 != codes[:, None, :] >> 4 & 15).all(axis=2) for codes in self.by_length
        ]
        values = [self.edges_of(length)[mask] for length, mask in enumerate(masks)]
        return Ragged(
            offsets_of(np.concatenate([mask.sum(axis=1) for mask in masks])), np.concatenate(values)
        )

    def look_in(self, graphs: Graphs, minimum: int) -> tuple[Ragged, bool]:
        """Which of these graphs each pattern covers (none, if fewer than `minimum`).

        Also whether some other pattern made of the vocabulary covers `minimum` of them. If one does, then so
        does one that is a known pattern plus a relation, so growing only the known ones finds it.
        """
        adjacency, label_covers, edge_covers = lay_out(graphs, self.vocabulary)
        numbers = np.flatnonzero(edge_covers.lengths >= minimum)
        codes, covers = self.by_length[1][numbers], edge_covers.take(numbers)
        rows = [label_covers.owners(), (numbers + self.firsts[1])[covers.owners()]]
        values, unknown = [label_covers.values, covers.values], False
        met = np.zeros(self.firsts[-1], np.bool_)
        for length in range(2, len(self.by_length)):
            met_numbers, met_covers = [numbers[:0]], [Ragged.of_lists([])]
            for found in _extensions(adjacency, codes, covers, minimum):
                known = self._numbers.find(_keys(found.codes))
                unknown |= bool((known < 0).any())
                numbers, places = np.unique(known + self.firsts[1], return_index=True)
                fresh = (known[places] >= 0) & ~met[numbers]
                met[numbers[fresh]] = True
                met_numbers.append(numbers[fresh])
                met_covers.append(found.covers.take(places[fresh]))
            numbers, covers = np.concatenate(met_numbers), Ragged.stacked(met_covers)
            codes = self.by_length[length][numbers - self.firsts[length]]
            rows.append(numbers[covers.owners()])
            values.append(covers.values)
        return Ragged.of_pairs(np.concatenate(rows), np.concatenate(values), len(met)), unknown


def grow(symbols: Symbols, graphs: Graphs, minimum: int, max_length: int, limit: int) -> PatternSet:
    """Every pattern that covers `minimum` graphs. Raises `TooManyResults` past `limit`.

    None is missed: a pattern is still connected without any relation of a cycle, or without any leaf and its
    relation, and what is left covers every graph that the whole does.
    """
    labels, keys = frequent(graphs, minimum, max_length)
    if len(labels) + len(keys) > limit:
        raise TooManyResults(limit)
    vocabulary = Vocabulary(symbols, labels, keys)
    adjacency, label_covers, edge_covers = lay_out(graphs, vocabulary)
    first, _, second = vocabulary.edges.T
    edges = np.arange(len(first))
    by_length = [np.empty((label_covers.height, 0), np.int64), (edges << 8 | (second != LOOP))[:, None]]
    covers = [label_covers, edge_covers]
    start, total = len(by_length[0]), len(by_length[0]) + len(edges)
    covered = len(label_covers.values) + len(edge_covers.values)
    children, parents = [edges + start] * 2, [first, np.where(second == LOOP, first, second)]

    numbers = Dictionary(_keys(by_length[1]))
    for length in range(2, min(max_length, MAX_LENGTH) + 1):
        new_codes, new_covers = [np.empty((0, length), np.int64)], [Ragged.of_lists([])]
        for found in _extensions(adjacency, by_length[-1], covers[-1], minimum):
            distinct, places = np.unique(numbers.add(_keys(found.codes)), return_index=True)
            places = places[start + distinct >= total]
            new_codes.append(found.codes[places])
            new_covers.append(found.covers.take(places))
            total += len(places)
            covered += len(new_covers[-1].values)
            if total > limit:
                raise TooManyResults(limit)
            if covered > MAX_COVERED:
                raise TooLarge(f"the patterns' counts add up to more than {MAX_COVERED:,}")
        by_length.append(np.concatenate(new_codes))
        covers.append(Ragged.stacked(new_covers))
        if length == 2:
            adjacency.note_pairs(by_length[2])

    children.append(vocabulary.steps.owners())
    parents.append(vocabulary.steps.values)
    own = start
    for codes in by_length[1:]:
        for rows, wider in chain(_shortened(codes), _generalised(codes, vocabulary)):
            # What is no longer connected has no number.
            known = numbers.find(_keys(wider))
            children.append(own + rows[known >= 0])
            parents.append(start + known[known >= 0])
        own += len(codes)
    links = Ragged.of_pairs(np.concatenate(children), np.concatenate(parents), total)
    return PatternSet(vocabulary, by_length, links, Ragged.stacked(covers))


def _keys(codes: Array) -> Strings:
    data = np.ascontiguousarray(codes).reshape(-1).view(np.uint8)
    return Strings.packed(data, np.full(len(codes), 8 * codes.shape[1]))


def _extensions(adjacency: Adjacency, codes: Array, covers: Ragged, minimum: int) -> Iterator[Extensions]:
    """The extensions of these patterns, a task's worth at a time."""
    if not len(codes):
        return
    length = codes.shape[1]
    # An arc can grow a pattern from each of its concepts: to a new one, or in a cycle to any other too.
    reach = adjacency.arc_counts * (length + 1) * np.where(adjacency.cyclic, length + 1, 1)
    bounds = covers.reduced(np.add, np.minimum(reach, ways_to_grow(adjacency, length)))

    def task(part: slice) -> Extensions:
        return extend(adjacency, codes[part], covers.between(part.start, part.stop), bounds[part], minimum)

    # A few tasks at a time, so that finished ones don't pile up while the caller checks its limit.
    parts, step = batches(bounds, _TASK), 8 * workers.count
    for first in range(0, len(parts), step):
        yield from workers.map(task, parts[first : first + step])


def _shortened(codes: Array) -> Iterator[tuple[Array, Array]]:
    """Rows of `codes`, and their canonical codes without one relation. A tree can spare only a leaf's."""
    if (length := codes.shape[1]) < 2:
        return
    # Sets of concepts, as bits.
    ends = 1 << (codes >> 4 & 15) | 1 << (codes & 15)
    is_tree = np.bitwise_or.reduce(ends, axis=1) >> length > 0
    inner = np.bitwise_or.reduce(np.bitwise_or.accumulate(ends, axis=1)[:, :-1] & ends[:, 1:], axis=1)
    rows, spared = np.nonzero(~is_tree[:, None] | (ends & ~inner[:, None] > 0))
    rest = np.arange(length - 1)
    yield rows, canonical(codes[rows[:, None], rest + (rest >= spared[:, None])])


def _generalised(codes: Array, vocabulary: Vocabulary) -> Iterator[tuple[Array, Array]]:
    """Rows of `codes`, and their canonical codes with one concept made a step more general."""
    if not len(vocabulary.steps.values):
        return
    for concept in range(codes.shape[1] + 1):
        at_source, at_target = (codes >> 4 & 15) == concept, (codes & 15) == concept
        first, second = vocabulary.edges[codes >> 8, 0], vocabulary.edges[codes >> 8, 2]
        labels = np.where(at_source, first, np.where(at_target, second, -1)).max(axis=1, initial=-1)
        rows = np.flatnonzero(labels >= 0)
        steps = vocabulary.steps.take(labels[rows])
        rows, wider = rows[steps.owners()], steps.values[:, None]
        edges = vocabulary.edge_ranks(
            np.where(at_source[rows], wider, first[rows]),
            vocabulary.edges[codes[rows] >> 8, 1],
            np.where(at_target[rows] & ~at_source[rows], wider, second[rows]),
        )
        yield rows, canonical(edges << 8 | codes[rows] & 255)
