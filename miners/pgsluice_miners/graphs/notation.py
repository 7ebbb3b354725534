"""How names stand in a pattern's text, and the pattern that a published text stands for.

Ids go by the text, so two patterns must never share it: a name that could be misread is quoted. This loads
no miner, since a report has only the views to read.

>>> patterns_in('[film: Up]; [win *w]->(agent)->["a]; [b"], [?w]->(time)->[now]')
['[film: Up]', '[win *w]->(agent)->["a]; [b"], [?w]->(time)->[now]']
>>> graph_of('[win *w]->(agent)->["a]; [b"], [?w]->(time)->[now]')[:2]
([('win', None), ('a]; [b', None), ('now', None)], [(0, 'agent', 1), (0, 'time', 2)])
>>> graph_of("user={age=7, address.city=Lyon}").relations
[(0, 'user', 1), (1, 'age', 2), (1, 'address.city', 3)]
"""

import json
import re

from pgsluice_miners.graphs.model import DOCUMENT, Concept, Graph, Relation

_UNCLEAR = r'^$|^["?\s]|\s$|[\x00-\x1f\x7f-\x9f]'
_UNCLEAR_TYPE, _UNCLEAR_REFERENT, UNCLEAR_NAME, UNCLEAR_FIELD, UNCLEAR_VALUE = (
    re.compile(f"{_UNCLEAR}|{own}") for own in (r"[][]|:( |$)| \*", r"[][]| \*", "[()]", "[=,{}]", ", |[{}]")
)

# Their alternatives exclude each other. Possessive repeats would match wrongly before Python 3.11.5.
_QUOTED = r'"(?:[^"\\]|\\["\\bfnrt]|\\u[0-9a-f]{4})*"'
_TYPE = rf'{_QUOTED}|(?!")(?:[^][: ]|:(?! )| (?!\*))+'
_REFERENT = rf'{_QUOTED}|(?!")(?:[^][ ]| (?!\*))+'
_CONCEPT = rf"\[({_TYPE})(?:: ({_REFERENT}))?(?: \*(\w+))?\]"
_PART = re.compile(rf'{_CONCEPT}(?:->\(({_QUOTED}|(?!")[^()]+)\)->{_CONCEPT})?')
_LINEAR = re.compile(rf"{_PART.pattern}(?:, {_PART.pattern})*")
_FIELD = re.compile(
    rf'({_QUOTED}|(?!["[…])[^=,{{}}]+)(?:(=\{{)|(?:=({_QUOTED}|(?!")(?:[^,{{}}]|,(?! ))+))?(\}}*)(?:, |$))'
)


def quoted(name: str, unclear: re.Pattern[str]) -> str:
    return json.dumps(name, ensure_ascii=False) if unclear.search(name) else name


def _unquoted(text: str) -> str:
    name: str = json.loads(text, strict=False) if text.startswith('"') else text
    return name


def concept_text(concept: Concept) -> str:
    """What stands between a concept's brackets.

    >>> concept_text(("film", "Up")), concept_text(("Alien: Covenant", None))
    ('film: Up', '"Alien: Covenant"')
    """
    type, referent = concept
    text = quoted(type, _UNCLEAR_TYPE)
    return text if referent is None else f"{text}: {quoted(referent, _UNCLEAR_REFERENT)}"


def patterns_in(text: str, has_fields: bool = False) -> list[str]:
    """Those that a description or a side joins; a document's fields are one. None if it was cut short."""
    if has_fields and not text.startswith("["):
        fields = list(_FIELD.finditer(text))
        is_closed = sum(bool(each[2]) - len(each[4] or "") for each in fields) == 0
        return [text] if is_closed and "".join(each[0] for each in fields) == text else []
    patterns = [each[0] for each in _LINEAR.finditer(text)]
    return patterns if "; ".join(patterns) == text else []


def graph_of(pattern: str) -> Graph:
    """Of one of those."""
    return _linear(pattern) if pattern.startswith("[") else _fields(pattern)


def _linear(pattern: str) -> Graph:
    concepts: list[Concept] = []
    relations: list[Relation] = []
    named: dict[str, int] = {}

    def place(type: str, referent: str, variable: str) -> int:
        if type in named:
            return named[type]
        named[f"?{variable}"] = len(concepts)
        concepts.append((_unquoted(type), _unquoted(referent) if referent else None))
        return len(concepts) - 1

    for part in _PART.findall(pattern):
        source, name = place(*part[:3]), part[3]
        if name:
            relations.append((source, _unquoted(name), place(*part[4:])))
    return Graph(concepts, relations)


def _fields(pattern: str) -> Graph:
    """A path such as user.country is one relation, since a field's own name may hold a dot."""
    concepts: list[Concept] = [(DOCUMENT, None)]
    relations, owners = [], [0]
    for name, opens, value, closes in _FIELD.findall(pattern):
        relations.append((owners[-1], _unquoted(name), len(concepts)))
        owners = [*owners, len(concepts)] if opens else owners[: len(owners) - len(closes)]
        concepts.append((_unquoted(value or name), None))
    return Graph(concepts, relations)
