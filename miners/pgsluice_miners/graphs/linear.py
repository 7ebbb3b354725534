"""Patterns as text, in the linear form of conceptual graphs."""

from collections import Counter
from functools import cached_property

import numpy as np

from pgsluice_miners.core import Array
from pgsluice_miners.graphs.encoding import LOOP
from pgsluice_miners.graphs.growth import PatternSet
from pgsluice_miners.graphs.notation import UNCLEAR_NAME, concept_text, quoted


class LinearForms(dict[int, str]):
    """The text of each pattern, by its number. It is written when it is first asked for."""

    separator = "; "  # between several patterns

    def __init__(self, patterns: PatternSet) -> None:
        self.patterns = patterns
        vocabulary = patterns.vocabulary
        self._concepts = [concept_text(concept) for concept in vocabulary.concepts]
        self._letters = [
            type[0].lower() if type[:1].isascii() and type[:1].isalpha() else "x"
            for type, _ in vocabulary.concepts
        ]
        self._names = [quoted(name, UNCLEAR_NAME) for name in vocabulary.names]

    @cached_property
    def _edges(self) -> list[list[int]]:
        edges: list[list[int]] = self.patterns.vocabulary.edges.tolist()
        return edges

    def longest(self) -> Array:
        """For each pattern, about the most characters that its text can have."""
        first, name, second = self.patterns.vocabulary.edges.T
        concepts = np.fromiter((len(text) + 4 for text in self._concepts), np.int64)
        names = np.fromiter((len(text) + 6 for text in self._names), np.int64)
        edges = concepts[first] + names[name] + concepts[np.where(second == LOOP, first, second)]
        longer = (edges[codes >> 8].sum(axis=1) for codes in self.patterns.by_length[1:])
        return np.concatenate([concepts, *longer])

    def __missing__(self, pattern: int) -> str:
        length = self.patterns.lengths[pattern]
        code = self.patterns.by_length[length][pattern - self.patterns.firsts[length]].tolist()
        self[pattern] = text = self._relations(code) if code else f"[{self._concepts[pattern]}]"
        return text

    def _relations(self, code: list[int]) -> str:
        ends = [end for number in code for end in (number >> 4 & 15, number & 15)]
        variables: dict[int, str] = {}
        taken = Counter[str]()

        def mention(concept: int, label: int) -> str:
            if concept in variables:
                return f"[?{variables[concept]}]"
            if ends.count(concept) == 1:
                return f"[{self._concepts[label]}]"
            letter = self._letters[label]
            taken[letter] += 1
            variables[concept] = letter if taken[letter] == 1 else f"{letter}{taken[letter]}"
            return f"[{self._concepts[label]} *{variables[concept]}]"

        parts = []
        for number in code:
            first, name, second = self._edges[number >> 8]
            source = mention(number >> 4 & 15, first)
            parts.append(f"{source}->({self._names[name]})->{mention(number & 15, second)}")
        return ", ".join(parts)
