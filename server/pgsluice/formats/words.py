"""A parsed sentence as a tree of words that can be reshaped."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field


@dataclass(eq=False, slots=True)
class Word:
    form: str
    lemma: str
    tag: str  # the universal part of speech
    role: str  # the label of the dependency on its head
    features: str  # such as `Tense=Past|VerbForm=Part`
    head_place: int  # in the sentence, from 0. The root has its own
    touches_next: bool  # whether no space follows
    entity: str = ""  # for a part of a name, the name's type
    starts_entity: bool = False
    is_secret: bool = False  # only the name's type may show

    # What reshaping has made of it.
    head: "Word | None" = None
    dependents: dict["Word", None] = field(default_factory=dict)
    written: str = ""  # as a phrase shows it, with any parts that it has taken in
    preposition: str = ""
    is_negated: bool = False
    is_gone: bool = False

    def having(self, roles: Collection[str]) -> list["Word"]:
        return [word for word in self.dependents if word.role in roles]

    def attach(self, head: "Word | None", role: str) -> None:
        if self.head:
            del self.head.dependents[self]
        self.head, self.role = None if head is self else head, role
        if self.head:
            self.head.dependents[self] = None

    def give_way(self, heir: "Word") -> None:
        """Go, and leave the dependents and the negation to another word; also the place, to a dependent."""
        if heir.head is self:
            heir.attach(self.head, self.role)
            heir.preposition = heir.preposition or self.preposition
        for word in list(self.dependents):
            word.attach(heir, word.role)
        heir.is_negated ^= self.is_negated
        self.attach(None, "")
        self.is_gone = True


def link(words: Sequence[Word]) -> None:
    for word in words:
        word.attach(words[word.head_place], word.role)


def merge(parts: Sequence[Word], lemma: str, written: str) -> Word:
    """Make one word of several. It stands where the highest of them stood in the tree."""
    inside = set(parts)
    kept = next((word for word in reversed(parts) if word.head not in inside), parts[-1])
    for word in parts:
        if word is not kept:
            word.give_way(kept)
    kept.lemma, kept.written = lemma, written
    return kept
