"""Keeps a collection of graphs, and its patterns, as graphs come and go."""

from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from pgsluice_miners.core import Array, Ragged, checksums
from pgsluice_miners.core.packing import Arrays, pack_json, unpack_json
from pgsluice_miners.counts.results import ALWAYS
from pgsluice_miners.errors import MiningError, TooLarge, TooManyResults
from pgsluice_miners.graphs.canonical import MAX_LENGTH
from pgsluice_miners.graphs.cohesion import FarthestPairs, cohesions
from pgsluice_miners.graphs.encoding import (
    MAX_EDGES,
    Contents,
    Graphs,
    Numbering,
    Symbols,
    check_edges,
    relation_ends,
)
from pgsluice_miners.graphs.fields import FieldForms
from pgsluice_miners.graphs.growth import PatternSet, grow
from pgsluice_miners.graphs.hierarchy import Hierarchy
from pgsluice_miners.graphs.lattice import Lattice, arrange
from pgsluice_miners.graphs.linear import LinearForms
from pgsluice_miners.graphs.members import Members
from pgsluice_miners.graphs.model import Graph
from pgsluice_miners.graphs.results import Describer, GraphResults, rule_generators
from pgsluice_miners.graphs.sets import among
from pgsluice_miners.graphs.vocabulary import Vocabulary, frequent
from pgsluice_miners.options.kinds import KINDS
from pgsluice_miners.options.settings import Thresholds
from pgsluice_miners.options.tuning import SelfTuning

# Graphs are encoded this many at a time, so that few exist as Python objects at once.
BATCH = 5000
# With more patterns than this, keeping those below the threshold costs more than it saves.
_MOST_CANDIDATES = 250_000


@dataclass
class _Candidates:
    """Every pattern that covered `floor` of the first `base` slots, with its graphs up to `counted`."""

    patterns: PatternSet
    farthest: FarthestPairs
    max_length: int
    floor: int
    base: int
    counted: int
    first: int = 0  # the slots before this one were outside the window
    # From the last mining, to spare the next one work.
    lattice: Lattice | None = None
    describer: Describer | None = None

    @cached_property
    def forms(self) -> LinearForms:
        return LinearForms(self.patterns)

    @cached_property
    def fields(self) -> FieldForms:
        return FieldForms(self.patterns)


class GraphMiner(SelfTuning[GraphResults]):
    """Frequent patterns, clusters and rules of graphs that are added, replaced and removed by key.

    >>> miner = GraphMiner([("cat", "pet"), ("dog", "pet")])
    >>> sleeps = lambda animal: Graph([("sleep", None), (animal, None)], [(0, "agent", 1)])
    >>> miner.apply([("a", sleeps("cat")), ("b", sleeps("dog")), ("c", Graph([("dog", "Rex")], []))])
    >>> for cluster in miner.mine(Thresholds.of("graph", min_support=0.5)).clusters:
    ...     print(cluster.size, cluster.description)
    3 [pet]
    2 [dog]
    2 [sleep]->(agent)->[pet]

    Each graph has a slot, and a changed graph gets a new one. Patterns down to a `margin` below the minimum
    count are kept as candidates, so that an update can nearly always look at the new graphs alone.
    """

    kind = KINDS["graph"]
    # Whether the graphs are JSON documents, so that readable text can speak of fields.
    has_documents = False

    def __init__(self, hierarchy: Iterable[tuple[str, str]] = (), margin: Fraction = Fraction(1, 5)) -> None:
        self.margin = margin
        self._symbols = Symbols(Hierarchy(hierarchy))
        self._graphs = self._symbols.encode([])
        # The key in each slot, even if its graph has gone. Slots move only within `mine`.
        self.keys: list[str] = []
        self.slots: dict[str, int] = {}
        # Whether a slot's graph counts. One that doesn't has gone, or lies before the window's `start`.
        self._alive, self.start = np.zeros(0, np.bool_), ALWAYS
        # By slot: the graph's time, how many of its concepts are no attributes, and its digest.
        self._facts = np.zeros((0, 3), np.int64)
        self._candidates: _Candidates | None = None
        # The graphs that the last `apply` took out.
        self._departed: tuple[list[str], Graphs] = [], self._graphs
        self._applied_from = 0  # the first slot that the last `apply` filled
        self.whole_minings = 0

    def for_a_copy(self) -> dict[str, object]:
        """A change replaces these."""
        return {"_graphs": self._graphs, "_facts": self._facts}

    def __len__(self) -> int:
        return int(np.count_nonzero(self._alive))

    @property
    def _held(self) -> Array:
        """The slots of the graphs that have not gone, in the window or not."""
        return np.sort(np.fromiter(self.slots.values(), np.int64))

    @property
    def times(self) -> Array:
        """Of those graphs."""
        times: Array = self._facts[self._held, 0]
        return times

    @property
    def hierarchy(self) -> list[tuple[str, str]]:
        return self._symbols.hierarchy.pairs

    def checksums(self, passed_over: tuple[str, ...] = ()) -> Array:
        """One for each graph, of its key, time, text, relations and concepts, but for types that start so."""
        concepts, relations = self._graphs.concepts, self._graphs.relations
        listed = (0 if each[0].startswith(passed_over) else each for each in self._symbols.labels.listed)
        labels = checksums.hashes(listed)[concepts.values]
        names = checksums.hashes(self._symbols.names.listed)[relations.values[:, 1]]
        source, target = relation_ends(concepts, relations)
        arcs = checksums.mixed(checksums.mixed(labels[source] + names) + labels[target])
        contents = checksums.sums(concepts.offsets, labels) + checksums.sums(relations.offsets, arcs)
        contents = checksums.mixed(contents) + self._facts[:, 0] + self._facts[:, 2]
        return checksums.mixed(contents + checksums.hashes(self.keys))[self._held]

    @property
    def readable(self) -> LinearForms:
        """After `mine`: the patterns' readable text."""
        assert self._candidates
        return self._candidates.fields if self.has_documents else self._candidates.forms

    def members(
        self, found: GraphResults, rare_from: int | None = None, themes: Array | None = None
    ) -> Members:
        """After `mine`: its patterns for findings, with each concept and relation in `rare_from` graphs.

        `themes` has the id of each slot's theme, or −1.
        """
        assert self._candidates
        contents, sets = self.contents(), [self.readable]
        if rare_from:
            graphs, length = self._graphs.take(contents.slots), min(self._candidates.max_length, 1)
            rare = grow(self._symbols, graphs, rare_from, length, MAX_EDGES)
            rare.covers = rare.covers._replace(values=contents.slots[rare.covers.values])
            sets.append(type(self.readable)(rare))
        return Members(contents, sets, found.patterns.columns["number"], themes)

    def contents(self) -> Contents:
        """The graphs that are there now."""
        return Contents(self._symbols, self._graphs, np.flatnonzero(self._alive), *self._facts.T)

    def apply(self, changes: Iterable[tuple[str, Graph | None]]) -> None:
        """Set each key's graph. None, or a graph with no concept, removes it. An error changes nothing."""
        parts, moves, changes = [], [], iter(changes)
        edges, facts = len(self._graphs.edges.values), []
        while batch := list(islice(changes, BATCH)):
            moves += [(key, bool(graph and graph.concepts)) for key, graph in batch]
            graphs = [graph for _, graph in batch if graph and graph.concepts]
            parts.append(self._symbols.encode(graphs))
            own = [(graph.time, len(graph.concepts), graph.digest) for graph in graphs]
            facts.append(np.array(own, np.int64).reshape(-1, 3))
            edges += len(parts[-1].edges.values)
            check_edges(edges)
        gone = []
        for key, present in moves:
            if key in self.slots:
                gone.append(self.slots.pop(key))
            if present:
                self.slots[key] = len(self.keys)
                self.keys.append(key)
        self._applied_from = self._graphs.height
        if len(self.keys) > self._graphs.height:
            self._append(parts, facts)
        self._alive[gone] = False
        gone = [slot for slot in gone if slot < self._applied_from]
        self._departed = [self.keys[slot] for slot in gone], self._graphs.take(np.array(gone, np.int64))

    def keep_from(self, start: int) -> list[str]:
        """After `apply`: let only the graphs from this time on count. Returns the keys that came or went."""
        times = self._facts[:, 0]
        leaving = np.flatnonzero(self._alive & (times < start))
        held = self._held if start < self.start else leaving[:0]
        entering, self.start = held[~self._alive[held] & (times[held] >= start)], start
        left, entered = ([self.keys[slot] for slot in slots.tolist()] for slots in (leaving, entering))
        self._alive[leaving] = False
        (keys, departed), were_in = self._departed, leaving[leaving < self._applied_from]
        self._departed = keys + left[: len(were_in)], Graphs.stacked([departed, self._graphs.take(were_in)])
        if entered:
            # Candidates follow only new slots.
            self.slots.update((key, slot) for slot, key in enumerate(entered, len(self.keys)))
            self.keys += entered
            self._append([self._graphs.take(entering)], [self._facts[entering]])
        return left + entered

    def _append(self, parts: list[Graphs], facts: list[Array]) -> None:
        """Fill the slots that the newest keys have."""
        self._graphs, self._facts = Graphs.stacked([self._graphs, *parts]), np.vstack([self._facts, *facts])
        self._alive = np.append(self._alive, np.ones(len(self.keys) - len(self._alive), np.bool_))

    def departures(self, found: GraphResults) -> tuple[list[str], Ragged]:
        """After `mine`: the keys whose graphs the last `apply` took out, and where they may have been.

        For each cluster, the places of those keys include all whose old graphs its description covers,
        because a pattern that covers exactly a cluster is at least as general as a part of the description.
        """
        keys, graphs = self._departed
        if not keys or self._candidates is None:
            return [], Ragged.of_lists([[]] * len(found.clusters))
        return keys, self._candidates.patterns.look_in(graphs, 1)[0].take(found.examples)

    def count_patterns(self, thresholds: Thresholds, limit: int) -> int:
        graphs = self._graphs if self._alive.all() else self._graphs.take(np.flatnonzero(self._alive))
        minimum = thresholds.minimum().of(len(self))
        return grow(self._symbols, graphs, minimum, thresholds.max_length, limit).covers.height

    def _mine(self, thresholds: Thresholds) -> GraphResults:
        minimum = thresholds.minimum().of(len(self))
        candidates, max_length, limit = self._candidates, thresholds.max_length, thresholds.max_results
        if not (candidates and candidates.max_length == max_length and self._catch_up(candidates, minimum)):
            candidates = self._mine_whole(minimum, max_length, limit)
        patterns = candidates.patterns
        # A longer pattern could be frequent only if a part of it that is this long were.
        if max_length > MAX_LENGTH and (patterns.covers.lengths[patterns.firsts[-2] :] >= minimum).any():
            raise MiningError(
                f"a pattern can't have more than {MAX_LENGTH} relations: lower max_length to that"
            )
        confidence = thresholds.min_confidence if thresholds.max_consequent else None
        lattice = arrange(patterns, len(self.keys), minimum, confidence, limit, candidates.lattice)
        candidates.lattice = lattice
        generators = lattice.generators[:0] if confidence is None else rule_generators(lattice, limit)
        cohesion = cohesions(lattice, patterns.covers, self._graphs, self._alive, candidates.farthest)
        candidates.describer = candidates.describer or Describer(candidates.forms, self.readable)
        return candidates.describer.describe(lattice, generators, cohesion, len(self))

    def _catch_up(self, candidates: _Candidates, minimum: int) -> bool:
        """Bring the candidates' graphs up to date, unless another pattern may have become frequent.

        Another pattern covers at most floor − 1 of the base's graphs, since those can only have gone.
        To be frequent it must cover minimum − floor + 1 of the newer graphs, and those alone are searched.
        """
        patterns, base, alive = candidates.patterns, candidates.base, self._alive
        # Past a quarter of the base, the search and the empty slots cost as much as starting again.
        mined = base - candidates.first
        if (
            minimum < candidates.floor
            or len(alive) - candidates.first - min(mined, len(self)) > mined // 4 + 100
        ):
            return False
        newer = base + np.flatnonzero(alive[base:])
        lack = minimum - candidates.floor + 1
        if len(newer) >= lack:
            graphs = self._graphs.take(newer)
            small = frequent(graphs, lack, candidates.max_length)
            if not patterns.vocabulary.holds(*small) or patterns.look_in(graphs, lack)[1]:
                return False

        new = newer[newer >= candidates.counted].astype(np.int32)
        starts, places, _ = patterns.look_in(self._graphs.take(new), 1)[0]
        patterns.covers = among(patterns.covers, alive, Ragged(starts, new[places]))
        candidates.counted = len(alive)
        return True

    def _mine_whole(self, minimum: int, max_length: int, limit: int) -> _Candidates:
        self._candidates = None
        self.whole_minings += 1
        if not self._alive.all():
            self._compact()
        floor, slots = max(1, minimum - int(minimum * self.margin)), len(self.keys)
        first = slots - len(self)
        graphs = self._graphs.take(np.arange(first, slots)) if first else self._graphs
        try:
            most = limit if floor == minimum else min(limit, _MOST_CANDIDATES)
            patterns = grow(self._symbols, graphs, floor, max_length, most)
        except (TooManyResults, TooLarge):
            if floor == minimum:
                raise
            floor = minimum
            patterns = grow(self._symbols, graphs, minimum, max_length, limit)
        patterns.covers.values[:] += first
        farthest = FarthestPairs.blank(patterns.covers.height)
        self._candidates = _Candidates(patterns, farthest, max_length, floor, slots, slots, first)
        return self._candidates

    def _compact(self) -> None:
        """Drop the empty slots, and the symbols that neither the graphs nor `departures` need."""
        held, (keys, departed) = self._held, self._departed
        kept = held[np.argsort(self._alive[held], kind="stable")]
        both = self._symbols.compact(Graphs.stacked([self._graphs.take(kept), departed]))
        self._graphs, self._alive = both.take(np.arange(len(kept))), self._alive[kept]
        self._facts = self._facts[kept]
        self._departed = keys, both.take(np.arange(len(kept), both.height))
        self.keys = [self.keys[slot] for slot in kept.tolist()]
        self.slots = {key: slot for slot, key in enumerate(self.keys)}

    def save(self) -> Arrays:
        """The whole state, for `load`. Arrays that change in place are copied."""
        symbols, candidates = self._symbols, self._candidates
        words = {
            "hierarchy": self.hierarchy,
            "margin": str(self.margin),
            "keys": self.keys,
            "start": self.start,
            "types": [type for type, _ in symbols.labels.listed],
            "referents": [referent for _, referent in symbols.labels.listed],
            "names": symbols.names.listed,
            "wordings": symbols.wordings.listed,
        }
        arrays = {"words": pack_json(words), "heads": np.array(symbols.heads.listed, np.int64)}
        arrays |= {"alive": self._alive.copy(), "facts": self._facts, "held": self._held}
        rows = {**self._graphs._asdict(), "covering": symbols.covering}
        if candidates:
            patterns = candidates.patterns
            rows |= {"parents": patterns.parents, "covers": patterns.covers}
            arrays |= {f"level_{length}": codes for length, codes in enumerate(patterns.by_length)}
            arrays |= {name: column.copy() for name, column in candidates.farthest._asdict().items()}
            bounds = candidates.max_length, candidates.floor, candidates.base, candidates.counted
            arrays["watch"] = np.array([*bounds, candidates.first], np.int64)
            arrays["watched_labels"] = patterns.vocabulary.labels
            arrays["watched_edges"] = patterns.vocabulary.keys
        for name, (starts, values, _) in rows.items():
            arrays[f"{name}_starts"], arrays[name] = starts, values
        return arrays

    @classmethod
    def load(cls, saved: Arrays) -> "GraphMiner":
        # Kernels would be compiled again for a read-only array.
        arrays = {name: np.require(array, requirements=["C", "W"]) for name, array in saved.items()}

        def rows(name: str) -> Ragged:
            return Ragged(arrays[f"{name}_starts"], arrays[name])

        words = unpack_json(arrays["words"])
        miner = cls(map(tuple, words["hierarchy"]), Fraction(words["margin"]))
        symbols = miner._symbols
        symbols.labels = Numbering(zip(words["types"], words["referents"], strict=True))
        symbols.names, symbols.heads = Numbering(words["names"]), Numbering(arrays["heads"].tolist())
        symbols.wordings, symbols.covering = Numbering(map(tuple, words["wordings"])), rows("covering")
        miner._graphs = Graphs(*map(rows, Graphs._fields))
        miner.keys, miner._alive = words["keys"], arrays["alive"].copy()
        miner.slots = {miner.keys[slot]: slot for slot in arrays["held"].tolist()}
        miner.start, miner._facts = words["start"], arrays["facts"]
        if "watch" in arrays:
            vocabulary = Vocabulary(symbols, arrays["watched_labels"], arrays["watched_edges"])
            by_length = [arrays[name] for n in range(MAX_LENGTH + 1) if (name := f"level_{n}") in arrays]
            patterns = PatternSet(vocabulary, by_length, rows("parents"), rows("covers"))
            farthest = FarthestPairs(arrays["similarity"].copy(), arrays["pairs"].copy())
            miner._candidates = _Candidates(patterns, farthest, *arrays["watch"].tolist())
        return miner


def mine_graphs(graphs: Iterable[Graph], **options: Any) -> GraphResults:
    """Mine some graphs once."""
    miner = GraphMiner()
    miner.apply((str(key), graph) for key, graph in enumerate(graphs))
    return miner.mine(Thresholds.of("graph", **options))
