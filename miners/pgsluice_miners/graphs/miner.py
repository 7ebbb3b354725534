"""Keeps a collection of graphs, and its patterns, as graphs come and go."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import islice
from math import ceil

import numpy as np

from pgsluice_miners import checksums, support
from pgsluice_miners.errors import MiningError, TooManyResults
from pgsluice_miners.graphs.canonical import MAX_LENGTH
from pgsluice_miners.graphs.cohesion import Witnesses, cohesions
from pgsluice_miners.graphs.encoding import Graphs, Numbering, Symbols, check_edges, relation_ends
from pgsluice_miners.graphs.findings import Findings, put_in_words, rule_generators
from pgsluice_miners.graphs.growth import Patterns, TooLarge, grow
from pgsluice_miners.graphs.hierarchy import Hierarchy
from pgsluice_miners.graphs.lattice import arrange
from pgsluice_miners.graphs.linear import LinearForms
from pgsluice_miners.graphs.model import Graph
from pgsluice_miners.graphs.ragged import Ints, Ragged
from pgsluice_miners.graphs.vocabulary import Vocabulary, frequent
from pgsluice_miners.settings import Thresholds
from pgsluice_miners.storage import Arrays, pack_json, unpack_json
from pgsluice_miners.thresholds import Bar

# Graphs are encoded this many at a time, so that few exist as Python objects at once.
_BATCH = 5000
# With more patterns than this, watching those below the threshold costs more than it saves.
_MOST_WATCHED = 250_000


@dataclass
class _Watch:
    """Every pattern that covered `floor` of the first `base` slots, with its graphs up to `counted`."""

    patterns: Patterns
    witnesses: Witnesses
    max_length: int
    floor: int
    base: int
    counted: int

    @cached_property
    def forms(self) -> LinearForms:
        return LinearForms(self.patterns)


class GraphMiner:
    """Frequent patterns, clusters and rules of graphs that are added, replaced and removed by key.

    >>> miner = GraphMiner([("cat", "pet"), ("dog", "pet")])
    >>> sleeps = lambda animal: Graph([("sleep", None), (animal, None)], [(0, "agent", 1)])
    >>> miner.apply([("a", sleeps("cat")), ("b", sleeps("dog")), ("c", Graph([("dog", "Rex")], []))])
    >>> for cluster in miner.mine(Thresholds(min_support=Fraction(1, 2))).clusters:
    ...     print(cluster.size, cluster.description)
    3 [pet]
    2 [dog]
    2 [sleep]->(agent)->[pet]

    Each graph has a slot, and a changed graph gets a new one. Patterns are watched down to a `margin` below
    the threshold, so that an update can nearly always look at the new graphs alone.
    """

    def __init__(self, hierarchy: Iterable[tuple[str, str]] = (), margin: Fraction = Fraction(1, 5)) -> None:
        self.margin = margin
        self._symbols = Symbols(Hierarchy(hierarchy))
        self._graphs = self._symbols.encode([])
        # The key in each slot, even if its graph has gone. Slots move only within `mine`.
        self.keys: list[str] = []
        self.slots: dict[str, int] = {}
        self._alive = np.zeros(0, np.bool_)
        self._watch: _Watch | None = None
        # The graphs that the last `apply` took out, and a pattern for each cluster that `mine` last found.
        self._departed: tuple[list[str], Graphs] = [], self._graphs
        self._examples: Ints = np.zeros(0, np.int64)
        self.chosen_support: support.Choice | None = None
        self.whole_minings = 0

    def __len__(self) -> int:
        return len(self.slots)

    @property
    def hierarchy(self) -> list[tuple[str, str]]:
        return self._symbols.hierarchy.pairs

    def checksums(self) -> Ints:
        """One for each graph, of its key, its concepts and its relations."""
        concepts, relations = self._graphs.concepts, self._graphs.relations
        labels = checksums.hashes(self._symbols.labels.listed)[concepts.values]
        names = checksums.hashes(self._symbols.names.listed)[relations.values[:, 1]]
        source, target = relation_ends(concepts, relations)
        arcs = checksums.mixed(checksums.mixed(labels[source] + names) + labels[target])
        contents = checksums.sums(concepts.starts, labels) + checksums.sums(relations.starts, arcs)
        return checksums.mixed(contents + checksums.hashes(self.keys))[self._alive]

    def apply(self, changes: Iterable[tuple[str, Graph | None]]) -> None:
        """Set each key's graph. None, or a graph with no concept, removes it. An error changes nothing."""
        parts, moves, changes = [self._graphs], [], iter(changes)
        edges = len(self._graphs.edges.values)
        while batch := list(islice(changes, _BATCH)):
            moves += [(key, bool(graph and graph.concepts)) for key, graph in batch]
            parts.append(self._symbols.encode([graph for _, graph in batch if graph and graph.concepts]))
            edges += len(parts[-1].edges.values)
            check_edges(edges)
        gone = []
        for key, present in moves:
            if key in self.slots:
                gone.append(self.slots.pop(key))
            if present:
                self.slots[key] = len(self.keys)
                self.keys.append(key)
        if len(self.keys) > self._graphs.height:
            self._graphs = Graphs.stacked(parts)
            self._alive = np.append(self._alive, np.ones(len(self.keys) - len(self._alive), np.bool_))
        self._alive[gone] = False
        gone = [slot for slot in gone if slot < parts[0].height]
        self._departed = [self.keys[slot] for slot in gone], self._graphs.take(np.array(gone, np.int64))

    def mine(self, thresholds: Thresholds) -> Findings:
        """The current patterns, clusters and rules. Raises `TooManyResults` past `max_results`."""
        if thresholds.min_support is not None:
            self.chosen_support = None
            return self._mine(thresholds, thresholds.min_support)
        if self.chosen_support and not support.is_outgrown(len(self), self.chosen_support[1]):
            with suppress(TooManyResults, TooLarge):
                return self._mine(thresholds, self.chosen_support[0])

        def fits(share: Fraction) -> bool:
            need = self._need(thresholds, share)
            return self.count_patterns(need, thresholds.max_length, support.MOST_PATTERNS) is not None

        self.chosen_support = support.choose_support(len(self), fits), len(self)
        return self._mine(thresholds, self.chosen_support[0])

    def departures(self) -> tuple[list[str], Ragged]:
        """After `mine`: the keys whose graphs the last `apply` took out, and where they may have been.

        For each cluster, the places of those keys include all whose old graphs its description covers,
        because a pattern that covers exactly a cluster is at least as general as a part of the description.
        """
        keys, graphs = self._departed
        if not keys or self._watch is None:
            return [], Ragged.of_lists([[]] * len(self._examples))
        return keys, self._watch.patterns.look_in(graphs, 1)[0].take(self._examples)

    def count_patterns(self, need: int, max_length: int, limit: int) -> int | None:
        """How many patterns cover `need` graphs, or None if they are more than `limit`."""
        graphs = self._graphs if self._alive.all() else self._graphs.take(np.flatnonzero(self._alive))
        try:
            return self._grow(graphs, need, max_length, limit).covers.height
        except (TooManyResults, TooLarge):
            return None

    def _need(self, thresholds: Thresholds, share: Fraction) -> int:
        return Bar(share, max(ceil(thresholds.min_count), 1)).of(len(self))

    def _mine(self, thresholds: Thresholds, share: Fraction) -> Findings:
        need, limit, watch = self._need(thresholds, share), thresholds.max_results, self._watch
        if not (watch and watch.max_length == thresholds.max_length and self._catch_up(watch, need)):
            watch = self._mine_whole(need, thresholds.max_length, limit)
        # A longer pattern could be frequent only if a part of it that is this long were.
        if (
            thresholds.max_length > MAX_LENGTH
            and (watch.patterns.covers.sizes[watch.patterns.firsts[-2] :] >= need).any()
        ):
            raise MiningError(
                f"a pattern can't have more than {MAX_LENGTH} relations: lower max_length to that"
            )
        confidence = thresholds.min_confidence if thresholds.max_consequent else None
        lattice = arrange(watch.patterns, len(self.keys), need, confidence, limit)
        generators = lattice.generators[:0] if confidence is None else rule_generators(lattice, limit)
        self._examples = lattice.examples
        cohesion = cohesions(lattice, self._graphs, self._alive, watch.witnesses)
        return put_in_words(share, lattice, generators, cohesion, watch.forms, watch.patterns.lengths)

    def _grow(self, graphs: Graphs, need: int, max_length: int, limit: int) -> Patterns:
        return grow(
            graphs, Vocabulary.of(self._symbols, graphs, need, max_length, limit), need, max_length, limit
        )

    def _catch_up(self, watch: _Watch, need: int) -> bool:
        """Bring the watched patterns' graphs up to date, unless another pattern may have become frequent.

        Another pattern covers at most floor − 1 of the base's graphs, since those can only have gone.
        To be frequent it must cover need − floor + 1 of the newer graphs, and those alone are searched.
        """
        patterns, alive = watch.patterns, self._alive
        # Past a quarter of the base, the search and the empty slots cost as much as starting again.
        if need < watch.floor or len(alive) - watch.base > watch.base // 4 + 100:
            return False
        newer = watch.base + np.flatnonzero(alive[watch.base :])
        lack = need - watch.floor + 1
        if len(newer) >= lack:
            graphs = self._graphs.take(newer)
            small = frequent(graphs, lack, watch.max_length)
            if not patterns.vocabulary.holds(*small) or patterns.look_in(graphs, lack)[1]:
                return False

        covers = patterns.covers.where(alive[patterns.covers.values])
        if len(new := newer[newer >= watch.counted]):
            starts, places = patterns.look_in(self._graphs.take(new), 1)[0]
            covers = covers.extended(Ragged(starts, new[places]))
        patterns.covers, watch.counted = covers, len(alive)
        return True

    def _mine_whole(self, need: int, max_length: int, limit: int) -> _Watch:
        self._watch = None
        self.whole_minings += 1
        if not self._alive.all():
            kept = np.flatnonzero(self._alive)
            self._graphs, self._alive = self._graphs.take(kept), self._alive[kept]
            self.keys = [self.keys[slot] for slot in kept.tolist()]
            self.slots = {key: slot for slot, key in enumerate(self.keys)}
        floor = max(1, need - int(need * self.margin))
        try:
            most = limit if floor == need else min(limit, _MOST_WATCHED)
            patterns = self._grow(self._graphs, floor, max_length, most)
        except (TooManyResults, TooLarge):
            if floor == need:
                raise
            floor = need
            patterns = self._grow(self._graphs, need, max_length, limit)
        slots = len(self.keys)
        self._watch = _Watch(
            patterns, Witnesses.blank(patterns.covers.height), max_length, floor, slots, slots
        )
        return self._watch

    def save(self) -> Arrays:
        """The whole state, for `load`."""
        symbols, watch = self._symbols, self._watch
        words = {
            "hierarchy": self.hierarchy,
            "support": support.choice_to_json(self.chosen_support),
            "margin": str(self.margin),
            "keys": self.keys,
            "types": [type for type, _ in symbols.labels.listed],
            "referents": [referent for _, referent in symbols.labels.listed],
            "names": symbols.names.listed,
        }
        arrays: Arrays = {
            "words": pack_json(words),
            "heads": np.array(symbols.heads.listed, np.int64),
            "alive": self._alive,
        }
        rows = {**self._graphs._asdict(), "covering": symbols.covering}
        if watch:
            patterns = watch.patterns
            rows |= {"parents": patterns.parents, "covers": patterns.covers}
            arrays |= {f"level_{length}": level for length, level in enumerate(patterns.levels)}
            arrays |= watch.witnesses._asdict()
            arrays["watch"] = np.array([watch.max_length, watch.floor, watch.base, watch.counted], np.int64)
            arrays["watched_labels"] = patterns.vocabulary.labels
            arrays["watched_edges"] = patterns.vocabulary.keys
        for name, (starts, values) in rows.items():
            arrays[f"{name}_starts"], arrays[name] = starts, values
        # These are the ones that change in place.
        return arrays | {
            name: arrays[name].copy() for name in ("alive", *Witnesses._fields) if name in arrays
        }

    @classmethod
    def load(cls, saved: Arrays) -> "GraphMiner":
        # Kernels would be compiled again for a read-only array.
        arrays = {name: np.require(array, requirements=["C", "W"]) for name, array in saved.items()}

        def rows(name: str) -> Ragged:
            return Ragged(arrays[f"{name}_starts"], arrays[name])

        words = unpack_json(arrays["words"])
        miner = cls(map(tuple, words["hierarchy"]), Fraction(words["margin"]))
        miner.chosen_support = support.choice_from_json(words["support"])
        symbols = miner._symbols
        symbols.labels = Numbering(zip(words["types"], words["referents"], strict=True))
        symbols.names, symbols.heads = Numbering(words["names"]), Numbering(arrays["heads"].tolist())
        symbols.covering = rows("covering")
        miner._graphs = Graphs(*map(rows, Graphs._fields))
        miner.keys, miner._alive = words["keys"], arrays["alive"].copy()
        miner.slots = {miner.keys[slot]: slot for slot in np.flatnonzero(miner._alive).tolist()}
        if "watch" in arrays:
            vocabulary = Vocabulary(symbols, arrays["watched_labels"], arrays["watched_edges"])
            levels = [
                arrays[name] for length in range(MAX_LENGTH + 1) if (name := f"level_{length}") in arrays
            ]
            patterns = Patterns(vocabulary, levels, rows("parents"), rows("covers"))
            witnesses = Witnesses(arrays["similarity"].copy(), arrays["pairs"].copy())
            miner._watch = _Watch(patterns, witnesses, *arrays["watch"].tolist())
        return miner
