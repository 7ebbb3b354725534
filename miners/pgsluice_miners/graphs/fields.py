"""Patterns over JSON documents as readable text: `genres=Horror, user.country=FR`.

>>> from pgsluice_miners.graphs.miner import Graph, GraphMiner, Thresholds
>>> concepts = [(name, None) for name in ("document", "user", "FR", "7")]
>>> miner = GraphMiner()
>>> miner.apply([("a", Graph(concepts, [(0, "user", 1), (1, "country", 2), (1, "age", 3)]))])
>>> _ = miner.mine(Thresholds.of("graph", min_support=1, min_count=1))
>>> forms = FieldForms(miner.readable.patterns)
>>> [forms[number] for number in np.flatnonzero(forms.are_fields())]
['user', 'user.age=7', 'user.country=FR', 'user={age=7, country=FR}']
"""

import numpy as np

from pgsluice_miners.core import Array
from pgsluice_miners.graphs.encoding import Contents
from pgsluice_miners.graphs.images import Shape
from pgsluice_miners.graphs.linear import LinearForms
from pgsluice_miners.graphs.model import DOCUMENT
from pgsluice_miners.graphs.notation import UNCLEAR_FIELD, UNCLEAR_VALUE, quoted


def is_nested(inner: Shape, outer: Shape, contents: Contents, slot: int) -> bool:
    """Whether the path `outer` lies on the way from this document's top to the end of the path `inner`."""
    relations = contents.graphs.relations.row(slot)
    owners = dict(relations[:, ::-2].tolist())
    # A path has no more images than the document has fields.
    objects, ways = (
        path.images(contents, np.array([slot]), len(relations)).tolist() for path in (outer, inner)
    )
    for way in ways:
        for place in way:
            if place in owners and owners[place] not in way:
                way.append(owners[place])
        if any(map(set(way).issuperset, objects)):
            return True
    return False


class FieldForms(LinearForms):
    """A lone concept names no field, so it keeps its linear form."""

    separator = ", "

    def are_fields(self) -> Array:
        """By pattern: whether it starts at the document. Of a path that is too long, only its end counts."""
        patterns = self.patterns
        is_deep = (patterns.lengths == len(patterns.by_length) - 1) & (patterns.leaves.lengths == 1)
        found: Array = np.where(is_deep, ~self.are_objects(), self.are_rooted())
        return found

    def are_rooted(self) -> Array:
        vocabulary = self.patterns.vocabulary
        is_top = np.array([concept == (DOCUMENT, None) for concept in vocabulary.concepts], np.bool_)
        return np.concatenate(
            [is_top[vocabulary.edges[codes >> 8, 0]].any(axis=1) for codes in self.patterns.by_length]
        )

    def are_objects(self) -> Array:
        """By pattern: whether it is a path that ends at an object, and so names no value."""
        patterns, names, concepts = (
            self.patterns,
            self.patterns.vocabulary.names,
            self.patterns.vocabulary.concepts,
        )
        is_object = np.array([names[name] == concepts[label][0] for _, name, label in self._edges], np.bool_)
        paths = np.flatnonzero((patterns.lengths > 0) & (patterns.leaves.lengths == 1))
        found = np.zeros(len(patterns.lengths), np.bool_)
        found[paths] = is_object[patterns.leaves.take(paths).values - patterns.firsts[1]]
        return found

    def _relations(self, code: list[int]) -> str:
        vocabulary = self.patterns.vocabulary
        relations = [(number >> 4 & 15, number & 15, *self._edges[number >> 8]) for number in code]

        def fields_of(concept: int) -> list[str]:
            texts = []
            for source, target, _, name, label in relations:
                if source == concept:
                    field, value = vocabulary.names[name], vocabulary.concepts[label][0]
                    # An object's type is the name of its field.
                    is_object = value == field
                    rest = within(target) or ("" if is_object else f"={quoted(value, UNCLEAR_VALUE)}")
                    texts.append(quoted(field, UNCLEAR_FIELD) + rest)
            return sorted(texts)

        def within(concept: int) -> str:
            texts = fields_of(concept)
            return f"={{{', '.join(texts)}}}" if len(texts) > 1 else "".join(f".{text}" for text in texts)

        inner = {target for _, target, *_ in relations}
        top, label = next((source, label) for source, _, label, *_ in relations if source not in inner)
        type = vocabulary.concepts[label][0]
        return ", ".join(fields_of(top)) if type == DOCUMENT else quoted(type, UNCLEAR_FIELD) + within(top)
