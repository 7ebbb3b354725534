"""Patterns as their texts put them: `[not arrive]->(agent)->[card]` is "card not arrived".

>>> from pgsluice_miners.graphs.miner import Graph, GraphMiner, Thresholds
>>> concepts, wordings = [("pay", None), ("euro", None)], [("", "paid"), ("in", "euros")]
>>> miner = GraphMiner()
>>> miner.apply((key, Graph(concepts, [(0, "in", 1)], wordings=wordings)) for key in "ab")
>>> list(map(Phrases(miner.members(miner.mine(Thresholds.of("graph")))).of, range(3)))
['euros', 'paid', 'paid in euros']
"""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pgsluice_miners.core import Array
from pgsluice_miners.graphs.encoding import LOW_BITS
from pgsluice_miners.graphs.images import Shape
from pgsluice_miners.graphs.members import Members

# A pattern is looked up in so many of its texts.
_ASKED = 15
# The types of names and numbers, where one stands for any of its kind.
_IN_WORDS = {
    **dict.fromkeys(("GPE", "LOC"), "a place"),
    **dict.fromkeys(("PERSON", "PER"), "a person"),
    "ORG": "an organisation",
    "NORP": "a nationality or group",
    "FAC": "a building",
    "PRODUCT": "a product",
    "EVENT": "an event",
    "WORK_OF_ART": "a title",
    "LAW": "a law",
    "LANGUAGE": "a language",
    "MISC": "a name",
    "EMAIL": "an e-mail address",
    "PHONE": "a phone number",
    "CARD": "a card number",
    "ACCOUNT": "an account number",
}


class Phrases:
    """For members whose graphs have wordings."""

    def __init__(self, members: Members) -> None:
        self._members, self._contents = members, members.contents
        self._known: dict[int, str] = {}

    def of(self, member: int) -> str:
        if member not in self._known:
            self._known[member] = self.among(member, self._members.covers.row(member))
        return self._known[member]

    def of_label(self, label: int) -> str:
        return self._form(label, self._forms.get(label))

    def among(self, member: int, graphs: Array) -> str:
        """The commonest phrase in these graphs, which it covers. A lone concept's is that of all graphs."""
        members, contents = self._members, self._contents
        if not members.lengths[member]:
            return self.of_label(contents.symbols.labels[members.concept(member)])
        # By digest, so that neither the order of the rows nor a few new ones change the answer.
        slots, shape = members.slots[graphs], members.shape(member)
        slots = slots[np.argsort(contents.digests[slots], kind="stable")[:_ASKED]]
        places = shape.images(contents, slots, 1)
        labels, wordings = (
            rows.values[rows.offsets[slots, None] + places]
            for rows in (contents.graphs.concepts, contents.graphs.wordings)
        )
        # Most texts put it in one of a few ways.
        ways = np.stack([places.argsort(), wordings, labels == shape.labels], axis=1).tolist()
        phrases = []
        for (order, *way), texts in Counter(tuple(map(tuple, way)) for way in ways).items():
            phrases += [(order, self._words(shape, order, *way))] * texts
        orders = Counter(order for order, _ in phrases)
        spellings = Counter(phrase.lower() for _, phrase in phrases)
        return max(phrases, key=lambda each: (orders[each[0]], spellings[each[1].lower()], each[1]))[1]

    def are_vague(self, chosen: Array) -> Array:
        """Whether each has a concept that stands for words: an ancestor, or a name's type alone."""
        concepts, labels = self._members.concepts.take(chosen), self._contents.symbols.labels
        used, places = np.unique(concepts.values, return_inverse=True)
        own = map(self._members.concept, used.tolist())
        is_vague = [labels[each] not in self._forms or (each[0].isupper() and not each[1]) for each in own]
        found: Array = concepts.where(np.array(is_vague, np.bool_)[places]).lengths > 0
        return found

    def _words(
        self, shape: Shape, order: Sequence[int], wordings: Sequence[int], is_own: Sequence[int]
    ) -> str:
        """The phrase of a text that has the concepts in this order, and some with just their own labels."""
        links, forms = {}, []
        for concept, wording in enumerate(wordings):
            link, form = self._contents.symbols.wordings.listed[wording]
            # A more general concept must not show the word that it stands for.
            forms.append(self._form(shape.labels[concept], form if is_own[concept] else None))
            heads = [
                order.index(source) for source, _, target in shape.relations if link and target == concept
            ]
            if heads and min(heads) < order.index(concept):
                # As in "pay with new card", it goes before the words that hang on its concept.
                below = {concept}
                for source, _, target in shape.relations * len(shape.relations):
                    below |= {target} if source in below else set()
                links[next(each for each in order[min(heads) + 1 :] if each in below)] = link
        return " ".join(filter(None, (word for each in order for word in (links.get(each), forms[each]))))

    def _form(self, label: int, written: str | None) -> str:
        type, referent = self._contents.symbols.labels.listed[label]
        return (not referent and _IN_WORDS.get(type)) or written or referent or type

    @cached_property
    def _forms(self) -> dict[int, str]:
        """By label: the commonest form of the concepts that have just that one."""
        contents = self._contents
        wordings, listed = contents.graphs.wordings.take(contents.slots), contents.symbols.wordings.listed
        labels = contents.worded(contents.slots).values.astype(np.int64)
        forms, numbers = np.unique(np.array([form for _, form in listed], object), return_inverse=True)
        pairs, counts = np.unique(labels << 32 | numbers[wordings.values], return_counts=True)
        pairs = pairs[np.argsort(counts, kind="stable")]
        return dict(zip((pairs >> 32).tolist(), forms[pairs & LOW_BITS].tolist(), strict=True))
