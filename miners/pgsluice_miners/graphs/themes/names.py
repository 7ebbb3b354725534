"""The patterns that best tell each theme from the others, and a phrase of theirs to call it by.

>>> from pgsluice_miners.graphs.miner import Graph, GraphMiner, Thresholds
>>> card = lambda verb, form: Graph(
...     [("card", None), (verb, None)], [(1, "agent", 0)], wordings=[("", "card"), ("", form)]
... )
>>> miner = GraphMiner()
>>> miner.apply(zip("abcd", [card("not arrive", "not arrived")] * 2 + [card("expire", "expired")] * 2))
>>> members = miner.members(miner.mine(Thresholds.of("graph")), themes=np.array([7, 7, 8, 8]))
>>> [name.phrase for name in theme_names(members, Phrases(members), Dialect())]
['card not arrived', 'card expired']
"""

from typing import Any, NamedTuple

import numpy as np

from pgsluice_miners.core import Array
from pgsluice_miners.graphs import interest
from pgsluice_miners.graphs.interest import Dialect
from pgsluice_miners.graphs.members import Members
from pgsluice_miners.graphs.phrases import Phrases
from pgsluice_miners.graphs.sets import as_matrix
from pgsluice_miners.graphs.themes.keywords import Keyword, keywords, words_of

# Factors on a pattern's score, by its number of telling words. One word seldom says what is the matter.
_BY_WORDS = np.array([0.01, 1, 1.7, 2.0])
# And for one with a word such as "get", or with a concept that no text spells out, such as `[GPE]`.
_PADDED, _VAGUE = 0.75, 0.3
# And for one without the theme's first keyword.
_ASIDE = 0.7
# A lone word, or a phrase that is mostly used elsewhere, is joined by another with this share of its score.
_SECOND = 0.55
_PATTERNS, _CONSIDERED = 3, 20


class Name(NamedTuple):
    phrase: str
    patterns: list[int]  # members, the best first
    phrases: list[str]  # theirs


class _Offer(NamedTuple):
    score: float
    is_own: bool  # whether most of its texts are in the theme
    words: set[str]
    phrase: str = ""
    pattern: int = -1


def theme_names(members: Members, phrases: Phrases, dialect: Dialect) -> list[Name]:
    """One for each of `members.themes`. No two have the same phrase, unless their patterns run out."""
    if not len(members.themes):
        return []
    each = members.in_order(members.distinct[~members.is_attribute[members.distinct]])
    themes, covers = (as_matrix(members.covers.take(some), members.graphs) for some in (members.themes, each))
    shared = (themes.astype(np.int32) @ covers.T.astype(np.int32)).tocoo()
    sizes, counts = members.counts[members.themes], members.counts[each][shared.col]
    scores = (
        _fit(shared.data, sizes[shared.row], counts) * _weights(members, phrases, dialect, each)[shared.col]
    )
    order = np.lexsort((shared.col, -scores, shared.row))
    ranked = np.split(order, np.searchsorted(shared.row[order], np.arange(1, len(sizes))))

    def offer(cell: int, marks: list[Keyword]) -> _Offer:
        pattern = int(each[shared.col[cell]])
        words = {word for part in members.concepts.row(pattern) for word in words_of(members.concept(part))}
        score = scores[cell] * (_ASIDE if marks and marks[0].word not in words else 1)
        return _Offer(score, 2 * shared.data[cell] > counts[cell], words, pattern=pattern)

    names: dict[int, Name] = {}
    taken: set[str] = set()
    marking = keywords(members, phrases, dialect)
    for at in np.argsort(-sizes, kind="stable").tolist():
        marks, own = marking[at], members.covers.row(members.themes[at])
        best = _varied([offer(cell, marks) for cell in ranked[at][:_CONSIDERED]])
        within = (np.intersect1d(members.covers.row(one.pattern), own, assume_unique=True) for one in best)
        best = [one._replace(phrase=phrases.among(one.pattern, next(within))) for one in best]
        offers = best + [
            _Offer(_fit(held, sizes[at], texts) * (_ASIDE if rank else 1), 2 * held > texts, {word}, form)
            for rank, (word, form, held, texts) in enumerate(marks)
            if not any(word in one.words for one in best)
        ]
        phrase = _phrase(_varied(offers), taken)
        names[at] = Name(phrase, [one.pattern for one in best], [one.phrase for one in best])
        taken.add(phrase.lower())
    return [names[at] for at in range(len(sizes))]


def _fit(within: Any, size: Any, texts: Any) -> Any:
    """How much of a theme something covers, and how little else. A few texts may share it by chance."""
    return np.sqrt((within - 0.9) / size) * within / (texts + 3)


def _weights(members: Members, phrases: Phrases, dialect: Dialect, each: Array) -> Array:
    telling = interest.telling_parts(members, dialect, each)
    weights: Array = _BY_WORDS[telling.clip(0, len(_BY_WORDS) - 1)]
    weights[telling < members.subjects.lengths[each]] *= _PADDED
    weights[phrases.are_vague(each)] *= _VAGUE
    return weights


def _varied(offers: list[_Offer]) -> list[_Offer]:
    """The best few, without those that add no word to the better ones."""
    kept: list[_Offer] = []
    for offer in sorted(offers, key=lambda offer: -offer.score):
        if offer.words.difference(*(each.words for each in kept)):
            kept.append(offer)
    return kept[:_PATTERNS]


def _phrase(offers: list[_Offer], taken: set[str]) -> str:
    parts = offers[:1]
    for offer in offers[1:]:
        is_unclear = len(parts[0].words) == 1 or not parts[0].is_own
        helps = offer is offers[1] and is_unclear and offer.score >= _SECOND * parts[0].score
        if helps or _joined(parts).lower() in taken:
            parts = [*(part for part in parts if not part.words <= offer.words), offer]
    return _joined(parts) or "no common words"


def _joined(offers: list[_Offer]) -> str:
    return ", ".join(offer.phrase for offer in offers)
