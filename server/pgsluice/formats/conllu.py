"""The format `conllu`: the basic dependency trees of one or more sentences."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from conllu.exceptions import ParseException
from conllu.parser import DEFAULT_FIELD_PARSERS, DEFAULT_FIELDS, parse_line

from pgsluice.errors import shown
from pgsluice.formats.content_words import content_graph
from pgsluice.formats.limits import GraphError, check_size
from pgsluice.formats.words import Word
from pgsluice_miners.graphs.model import Concept, Graph, Relation

# The other columns serve as they are, and parsing them would treble the time.
_PARSERS: dict[str, Callable[[list[str], int], Any]] = {
    field: DEFAULT_FIELD_PARSERS[field] for field in ("id", "head")
} | dict.fromkeys(("xpos", "feats", "deps", "misc"), list.__getitem__)
_ENTITY = re.compile(r"\bNER?=([BIESLU])-(\w+)")
_OPEN_CLASSES = {"NOUN", "PROPN", "VERB", "ADJ", "ADV"}


def read(text: str, content_words: bool = False) -> Graph:
    if content_words:
        return content_graph(map(_with_names, _sentences(text)))
    concepts: list[Concept] = []
    relations: list[Relation] = []
    for words in _sentences(text):
        kept = [place for place, word in enumerate(words) if word.tag != "PUNCT"]
        positions = {place: position for position, place in enumerate(kept, len(concepts))}
        for place, position in positions.items():
            word = words[place]
            concepts.append((word.tag, word.lemma.lower() or None))
            if word.role and word.head_place != place and word.head_place in positions:
                relations.append((positions[word.head_place], word.role, position))
    return Graph(concepts, relations)


def says_little(concept: Concept) -> bool:
    """As a function word does, or a part of speech without its word."""
    return concept[0] not in _OPEN_CLASSES or concept[1] is None


def _sentences(text: str) -> Iterator[list[Word]]:
    words: list[Word] = []
    lines: list[int] = []
    total = 0
    for number, line in enumerate([*text.split("\n"), ""], 1):
        line = line.strip()
        if not line and words:
            for place, word in zip(lines, words, strict=True):
                if not 0 <= word.head_place < len(words):
                    head = shown(str(word.head_place + 1))
                    raise GraphError(f"the head {head} is not a word of the sentence", place)
            yield words
            words, lines = [], []
        elif line and not line.startswith("#") and (found := _word(line, number, len(words))):
            words.append(found)
            lines.append(number)
            check_size(total := total + 1, 0)


def _word(line: str, number: int, place: int) -> Word | None:
    try:
        row = parse_line(line, DEFAULT_FIELDS, _PARSERS)
    except (ParseException, ValueError):
        row = None
    if row is None or len(row) < len(DEFAULT_FIELDS) or row["id"] is None:
        problem = f"expected 10 columns split by tabs, with numbers for ID and HEAD, not {shown(line)}"
        raise GraphError(problem, number)
    if isinstance(row["id"], tuple):
        # A multiword range or an empty node, neither of which is a word of the basic tree.
        return None
    if row["id"] != place + 1:
        problem = f"expected word {place + 1}, not {shown(str(row['id']))} (an empty line ends a sentence)"
        raise GraphError(problem, number)
    if not (row["upos"] and row["deprel"]):
        raise GraphError("UPOS or DEPREL is empty", number)
    lemma, tag, role = ("" if row[name] == "_" else row[name] for name in ("lemma", "upos", "deprel"))
    head = row["head"] - 1 if row["head"] else place
    word = Word(row["form"], lemma, tag or "X", role, row["feats"], head, "SpaceAfter=No" in row["misc"])
    if "NE" in row["misc"] and (entity := _ENTITY.search(row["misc"])):
        word.entity, word.starts_entity = entity[2], entity[1] in "BSU"
    return word


def _with_names(words: list[Word]) -> list[Word]:
    """Where the parser has not told a name's type, it is `NAME`."""
    for place, word in enumerate(words):
        word.lemma = word.lemma or word.form
        if word.tag == "PROPN" and not word.entity:
            last = words[place - 1] if place else word
            goes_on = last.entity == "NAME" and (word.role.startswith("flat") or last.role == "compound")
            word.entity, word.starts_entity = "NAME", not goes_on
    return words
