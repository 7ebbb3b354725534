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

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from pgsluice_miners.core import Array
from pgsluice_miners.graphs import interest
from pgsluice_miners.graphs.interest import Dialect
from pgsluice_miners.graphs.members import Members
from pgsluice_miners.graphs.phrases import Phrases
from pgsluice_miners.graphs.sets import as_matrix, as_rows

# Factors on a pattern's score, by its number of telling words. One word seldom says what is the matter.
_BY_WORDS = np.array([0.01, 1, 1.7, 2.0])
# And for one with a word such as "get", or with a concept that no text spells out, such as `[GPE]`.
_PADDED, _VAGUE = 0.75, 0.3
# And for one without the word whose share in the theme most exceeds its share of all texts.
_ASIDE = 0.7
# A lone word, or a phrase that is mostly used elsewhere, is joined by another with this share of its score.
_SECOND = 0.55
_PATTERNS, _CONSIDERED = 3, 15


class Name(NamedTuple):
    phrase: str
    patterns: list[int]  # members, the best first
    phrases: list[str]  # theirs


class _Offer(NamedTuple):
    pattern: int
    score: float
    is_own: bool  # whether most of its texts are in the theme
    phrase: str

    @property
    def stems(self) -> set[str]:
        return {word.removesuffix("s") for word in self.phrase.lower().split()}


def theme_names(members: Members, phrases: Phrases, dialect: Dialect) -> list[Name]:
    """One for each of `members.themes`. No two have the same phrase, unless their patterns run out."""
    if not len(members.themes):
        return []
    each = members.in_order(members.distinct[~members.is_attribute[members.distinct]])
    themes, covers = (as_matrix(members.covers.take(some), members.graphs) for some in (members.themes, each))
    shared = (themes.astype(np.int32) @ covers.T.astype(np.int32)).tocoo()
    scores = _scores(members, phrases, dialect, each, shared)
    order = np.lexsort((shared.col, -scores, shared.row))
    ranked = np.split(order, np.searchsorted(shared.row[order], np.arange(1, len(members.themes))))

    def offer(cell: int) -> _Offer:
        pattern, theme = int(each[shared.col[cell]]), members.themes[shared.row[cell]]
        graphs = np.intersect1d(members.covers.row(pattern), members.covers.row(theme), assume_unique=True)
        is_own = 2 * len(graphs) > members.counts[pattern]
        return _Offer(pattern, scores[cell], is_own, phrases.among(pattern, graphs))

    names: dict[int, Name] = {}
    taken: set[str] = set()
    for at in np.argsort(-members.counts[members.themes], kind="stable").tolist():
        names[at] = _name(list(islice(_varied(map(offer, ranked[at][:_CONSIDERED])), _PATTERNS)), taken)
        taken.add(names[at].phrase.lower())
    return [names[at] for at in range(len(members.themes))]


def _scores(members: Members, phrases: Phrases, dialect: Dialect, each: Array, shared: coo_array) -> Array:
    """For each cell of `shared`, which counts the texts that a theme has in common with one of `each`."""
    telling, subjects = interest.telling_parts(members, dialect, each), members.subjects.take(each)
    weights = _BY_WORDS[telling.clip(0, len(_BY_WORDS) - 1)]
    weights[telling < subjects.lengths] *= _PADDED
    weights[is_vague := phrases.are_vague(each)] *= _VAGUE
    sizes, counts = members.counts[members.themes][shared.row], members.counts[each][shared.col]

    words = np.flatnonzero(((members.lengths[each] == 0) & (telling > 0) & ~is_vague)[shared.col])
    words = words[np.lexsort((shared.col[words], (shared.data / sizes - counts / members.graphs)[words]))]
    keywords, rows = np.full(len(members.themes), -2), as_rows(subjects)[shared.col]
    keywords[shared.row[words]] = rows[words, 0]
    has_keyword = (rows == keywords[shared.row, None]).any(axis=1)

    # How much of the theme it covers, and how little else. A few texts may share it by chance.
    fit = np.sqrt((shared.data - 0.9) / sizes) * shared.data / (counts + 3)
    scores: Array = fit * weights[shared.col] * np.where(has_keyword, 1, _ASIDE)
    return scores


def _varied(offers: Iterable[_Offer]) -> Iterator[_Offer]:
    """Without those that add no word to the better ones, as the words of a phrase don't."""
    said: set[str] = set()
    for offer in offers:
        if not offer.stems <= said:
            said |= offer.stems
            yield offer


def _name(offers: list[_Offer], taken: set[str]) -> Name:
    parts = offers[:1]
    for offer in offers[1:]:
        is_unclear = len(parts[0].stems) == 1 or not parts[0].is_own
        helps = offer is offers[1] and is_unclear and offer.score >= _SECOND * parts[0].score
        if helps or _joined(parts).lower() in taken:
            parts = [*(part for part in parts if not part.stems <= offer.stems), offer]
    patterns, phrases = [each.pattern for each in offers], [each.phrase for each in offers]
    return Name(_joined(parts) or "no common words", patterns, phrases)


def _joined(offers: list[_Offer]) -> str:
    return ", ".join(offer.phrase for offer in offers)
