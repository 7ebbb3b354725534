"""The words that most mark each theme. They are counted however they were parsed.

In headlines a parser takes one name now for a place, now for a firm and now for a noun, so that none of those
concepts may be common.

>>> words_of(("EVENT", "Panama Papers")), words_of(("pokémon", None))
({'panama': 'Panama', 'paper': 'Papers'}, {'pokemon': 'pokémon'})
"""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pgsluice_miners.core import Ragged
from pgsluice_miners.graphs.encoding import Numbering
from pgsluice_miners.graphs.interest import Dialect
from pgsluice_miners.graphs.members import Members
from pgsluice_miners.graphs.model import Concept
from pgsluice_miners.graphs.phrases import Phrases
from pgsluice_miners.graphs.sets import as_matrix, as_sets
from pgsluice_miners.options.tuning import smallest_group

# For each theme.
_KEYWORDS = 5


class Keyword(NamedTuple):
    word: str  # as `words_of` has it
    form: str
    within: int  # the theme's texts that have it
    texts: int


@lru_cache(maxsize=10_000)
def words_of(concept: Concept) -> Mapping[str, str]:
    """Without case, accents and a final s, which a parser leaves on names; and as they stand."""
    type, referent = concept
    words = referent.split() if referent else [type]
    # Not the "of" in "Bank of America".
    words = [word for word in words if not word.islower()] or words
    plain = (unicodedata.normalize("NFD", word.lower()) for word in words)
    bare = ("".join(sign for sign in word if not unicodedata.combining(sign)) for word in plain)
    return dict(zip((re.sub(r"(?<=\w{4})s$", "", word) for word in bare), words, strict=True))


def keywords(members: Members, phrases: Phrases, dialect: Dialect) -> list[list[Keyword]]:
    """For each theme, of the words that are not too rare to show: those furthest above their usual share."""
    labels, concepts = members.contents.worded(members.slots), members.contents.symbols.labels.listed
    used, places, times = np.unique(labels.values, return_inverse=True, return_counts=True)
    numbers, forms = Numbering[str](), dict[str, str]()
    rows: list[list[int]] = [[] for _ in used]
    for at in np.argsort(times, kind="stable").tolist():
        if not dialect.says_little(concept := concepts[used[at]]):
            own = words_of(concept)
            rows[at] = [numbers[word] for word in own]
            forms |= own if concept[1] else dict.fromkeys(own, phrases.of_label(used[at]))
    by_label = as_matrix(Ragged.of_lists(rows), len(numbers))
    held = as_matrix(labels._replace(values=places), len(used)) @ by_label
    counts = np.bincount(as_sets(held).values, minlength=len(numbers))
    themes = as_matrix(members.covers.take(members.themes), members.graphs)
    shared = (themes.astype(np.int32) @ held.astype(np.int32)).tocoo()
    excess = shared.data / members.counts[members.themes][shared.row] - counts[shared.col] / members.graphs
    at = np.flatnonzero((counts[shared.col] >= smallest_group(members.graphs)) & (shared.data > 1))
    by_text = np.argsort(np.argsort(np.array(numbers.listed, object)))
    at = at[np.lexsort((by_text[shared.col[at]], -excess[at], shared.row[at]))]
    found = []
    for cells in np.split(at, np.searchsorted(shared.row[at], np.arange(1, len(members.themes)))):
        best = cells[:_KEYWORDS]
        words = [numbers.listed[shared.col[cell]] for cell in best]
        own_forms = map(forms.__getitem__, words)
        found.append(list(map(Keyword, words, own_forms, shared.data[best], counts[shared.col[best]])))
    return found
