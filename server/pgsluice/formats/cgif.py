"""The format `cgif`: Conceptual Graph Interchange Form."""

import re
from collections import ChainMap
from importlib.resources import files
from typing import Any, NoReturn

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from pgsluice.errors import shown
from pgsluice.formats.brackets import cgif_end
from pgsluice.formats.limits import TextError, check_size
from pgsluice_miners.graphs.model import Graph, Relation

_PARSER = Lark(files(__package__).joinpath("cgif.lark").read_text("utf-8"), parser="lalr")

_UNSUPPORTED = (
    (re.compile(r"@\s*\*|\(\s*lambda\b"), "a type expression (lambda)"),
    (re.compile(r"#\?"), "a coreference label in place of a type"),
    (re.compile(r"[*?]?\.\.\."), "a sequence marker"),
    (re.compile(r"\{"), "a set of referents"),
    (re.compile(r"%"), "an encoded literal or a structure"),
    (re.compile(r"&"), "a compound type"),
)

# The concept that each coreference label names, from the innermost context outwards.
Scope = ChainMap[str, int]


def read(text: str) -> Graph:
    end = cgif_end(text, 0)
    if end is not None and text[end + 1 :].strip():
        raise TextError("there is text after the full stop that ends the graph", text, end)
    try:
        tree = _PARSER.parse(text[:end])
    except UnexpectedInput as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            raise TextError("the graph ends too soon: a bracket is still open", text, len(text)) from None
        offset = error.pos_in_stream or 0
        known = (f"{name} can't be represented" for start, name in _UNSUPPORTED if start.match(text, offset))
        problem = next(known, f"not valid CGIF at {shown(text[offset : offset + 20])}")
        raise TextError(problem, text, offset) from None
    builder = _Builder(text)
    builder.context(tree.children, None, ChainMap())
    return builder.graph()


def _value(token: str) -> str:
    """A name without its quotes."""
    if token[0] not in "'\"":
        return str(token)
    return re.sub(rf"\\(['\"\\])|{token[0]}({token[0]})", r"\1\2", token[1:-1])


class _Builder:
    """Makes a concept of every mention, and at the end joins those that are coreferent."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._types: list[str | None] = []
        self._referents: list[str | None] = []
        self._relations: list[Relation] = []
        # Resolved last, because a label may be used before it is defined.
        self._mentions: list[tuple[int, Token, Scope]] = []
        self._same: list[int] = []

    def context(self, nodes: list[Any], owner: int | None, outer: Scope) -> None:
        scope = outer.new_child()
        for node in nodes:
            if node.data == "relation":
                self._relation(node, owner, scope)
            else:
                self._concept(node, owner, scope)

    def graph(self) -> Graph:
        named: dict[str | None, int] = {}
        for concept, referent in enumerate(self._referents):
            named.setdefault(referent, concept)
        for concept, token, scope in self._mentions:
            if token.type == "BOUND":
                name = _value(token[1:])
                other = scope.get(name, named.get(name))
                if other is None:
                    self._fail(
                        token, f"the label {shown(token.value)} is not defined in this context or around it"
                    )
            else:
                # A name as an arc is the concept that has it as its referent.
                self._referents[concept] = _value(token) or None
                other = named.setdefault(_value(token), concept)
            self._join(concept, other, token)

        roots = [concept for concept, same in enumerate(self._same) if concept == same]
        positions = {root: position for position, root in enumerate(roots)}
        return Graph(
            [(self._types[root] or "Entity", self._referents[root]) for root in roots],
            [(positions[self._root(a)], label, positions[self._root(b)]) for a, label, b in self._relations],
        )

    def _new(self, type: str | None, owner: int | None) -> int:
        concept = len(self._types)
        self._types.append(type)
        self._referents.append(None)
        self._same.append(concept)
        if owner is not None:
            self._relations.append((owner, "contains", concept))
        return concept

    def _concept(self, node: Tree[Token], owner: int | None, scope: Scope) -> int:
        negated = node.data == "negation"
        parts: list[Any] = node.children
        type, *fields = parts[0].children if negated else parts
        inside = [field for field in fields if isinstance(field, Tree)]
        tokens = [field for field in fields if isinstance(field, Token)]
        if negated:
            owner = self._new("Negation", owner)
            scope = scope.new_child()
            if type is None and not tokens:
                self.context(inside, owner, scope)
                return owner
        concept = self._new(_value(type) if type else "Proposition" if inside else None, owner)
        designators = []
        for token in tokens:
            if token.type in ("DEFINING", "BOUND"):
                self._label(concept, token, scope)
            else:
                designators.append(token)
        if len(names := [token for token in designators if token.type != "QUANTIFIER"]) > 1:
            self._fail(names[1], "a concept with several names can't be represented")
        self._referents[concept] = " ".join(filter(None, map(_value, designators))) or None
        self.context(inside, concept, scope)
        return owner if negated and owner is not None else concept

    def _label(self, concept: int, token: Token, scope: Scope) -> None:
        if token.type != "DEFINING":
            self._mentions.append((concept, token, scope))
        elif scope.maps[0].setdefault(_value(token[1:]), concept) != concept:
            self._fail(token, f"the label {shown(token.value)} is defined twice in one context")

    def _relation(self, node: Tree[Token], owner: int | None, scope: Scope) -> None:
        parts: list[Any] = node.children
        label, *arcs, outputs = parts
        if outputs is not None:
            # With one output, its place as the last arc says all that the bar did.
            if len(outputs.children) != 1:
                self._fail(label, "an actor with other than one output can't be represented")
            arcs += outputs.children
        check_size(0, len(arcs))
        ends = []
        for arc in arcs:
            if isinstance(arc, Tree):
                ends.append(self._concept(arc, owner, scope))
            else:
                # A reference to a concept doesn't put that concept in this context.
                ends.append(self._new(None, owner if arc.type == "DEFINING" else None))
                self._label(ends[-1], arc, scope)
        if len(ends) == 2:
            self._relations.append((ends[0], _value(label), ends[1]))
        else:
            concept = self._new(_value(label), owner)
            self._relations += [(concept, str(place), end) for place, end in enumerate(ends, 1)]

    def _root(self, concept: int) -> int:
        while self._same[concept] != concept:
            self._same[concept] = self._same[self._same[concept]]
            concept = self._same[concept]
        return concept

    def _join(self, one: int, other: int, token: Token) -> None:
        kept, gone = sorted((self._root(one), self._root(other)))
        for values, what in ((self._types, "types"), (self._referents, "referents")):
            first, second = values[kept], values[gone]
            if first and second and first != second:
                both = f"{shown(first)} and {shown(second)}"
                self._fail(token, f"coreferent concepts with two {what} ({both}) can't be represented")
            values[kept] = first or second
        self._same[gone] = kept

    def _fail(self, token: Token, problem: str) -> NoReturn:
        raise TextError(problem, self._text, token.start_pos or 0)
