"""Which theme each distinct text is in, as texts come and go.

A new text joins the theme that its neighbours are in. All themes are revised only when many texts are new,
or when some of them keep to themselves, as those on a new subject do.

>>> vectors = unit(np.repeat(np.eye(3, 4), 8, axis=0) + np.linspace(0, 0.1, 24)[:, None]).astype(np.float32)
>>> grouping = Grouping(vectors[:16], np.full(16, -1))
>>> grouping.settle(np.ones(16, int))
>>> grouping.change(np.arange(16) > 0, vectors[16:])
>>> grouping.settle(np.ones(23, int))
>>> np.bincount(grouping.themes).tolist()
[7, 8, 8]
"""

from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.sparse import csr_array

from pgsluice_miners.core import Array
from pgsluice_miners.graphs.themes.communities import communities, revised
from pgsluice_miners.graphs.themes.neighbours import Lists, Neighbours, unit
from pgsluice_miners.graphs.themes.sizing import dense, resized, without_twins

# A theme begins with so many texts, and ends with fewer than so many. Fewer would tell of single rows.
_FIRST_SIZE, LEAST_SIZE = 6, 5
# The share of its links that a text needs within a theme to join it, and to stay in it.
_TO_JOIN, _TO_STAY = 0.3, 0.15
# Links within this newest share of the texts count so many times. Texts that also came together are likelier
# to be one subject, which may lie too near an old one for similarity alone to part them.
_NEWEST, _TOGETHER = 1 / 20, 6
# A group has a burst if chance would give it as many of those newest texts less often than this.
_BURST_LEVEL = 1e-6
# Themes are revised when so many new texts have this share of their links to others that are new or loose.
_APART, _OWN_LINKS = 4, 0.3


class Progress(NamedTuple):
    """What lets another process go on with a grouping. It need not find all neighbours again."""

    lists: Lists
    is_whole: bool  # whether they are all. If not, they add to those of the changes before
    lost: int
    recent: int


class Grouping:
    """`themes` has a number for each vector, or −1. The vectors are in the order in which they came."""

    def __init__(
        self, vectors: Array, themes: Array, first_free: int = 0, known: Progress | None = None
    ) -> None:
        """New themes are numbered from `first_free` on. `known` is whole, and of these vectors."""
        self._neighbours = Neighbours(vectors, known.lists, known.lost) if known else Neighbours(vectors)
        self.themes, self._free = themes, first_free
        # How many of the last vectors have come since the last revision, and how many with the last change.
        self._recent, self._added = known.recent if known else len(themes), 0

    def progress(self, names: Array) -> Progress:
        """That of the last change. `names` has a lasting number for each vector."""
        neighbours = self._neighbours
        return Progress(neighbours.news(names), neighbours.first_new == 0, neighbours.lost, self._recent)

    def change(self, stays: Array, added: Array | None) -> None:
        """Keep the vectors that are marked, and put any others after them."""
        added = self._neighbours.vectors[:0] if added is None else added
        self._neighbours.change(stays, added)
        self.themes, self._added = np.append(self.themes[stays], np.full(len(added), -1)), len(added)
        self._recent = int(stays[len(stays) - self._recent :].sum()) + len(added)

    def settle(self, copies: Array, count: int | None = None, afresh: bool = False) -> None:
        """`copies` says how many texts have each vector. `count` themes are wanted, if it is given.

        `afresh`, the themes so far only lend their numbers.
        """
        if afresh or self._is_due(copies):
            groups = self._revised(copies, count, np.full(len(copies), -1) if afresh else self.themes)
            new = dense(np.where(groups < self._free, -1, without_small(groups, copies, _FIRST_SIZE)))
            self.themes = np.where(groups < self._free, groups, np.where(new < 0, -1, new + self._free))
            self._free += int(new.max()) + 1
            self._recent = 0
        else:
            added = np.arange(len(copies) - self._added, len(copies))
            self.themes[added] = _voted(
                self._neighbours.links(added, copies), self.themes, 0 if count else _TO_JOIN
            )
        self.themes = without_small(self.themes, copies, LEAST_SIZE)

    def typicality(self) -> Array:
        """Each vector's cosine with the centre of its theme, if that is positive."""
        vectors, found = self._neighbours.vectors, np.zeros(len(self.themes))
        order = np.argsort(self.themes, kind="stable")
        for inside in np.split(order, np.flatnonzero(np.diff(self.themes[order])) + 1):
            own = vectors[inside]
            found[inside] = own @ unit(own.sum(axis=0, keepdims=True))[0]
        return found.clip(0, 1)

    def _is_due(self, copies: Array) -> bool:
        is_recent, is_loose = np.arange(len(copies)) >= len(copies) - self._recent, self.themes < 0
        recent = np.flatnonzero(is_recent)
        if len(recent) > _NEWEST * len(copies) or copies[is_loose].max(initial=0) >= _FIRST_SIZE:
            return True
        settled = self._neighbours.links(recent, copies) @ ~(is_recent | is_loose)
        return bool(copies[recent] @ (settled <= 1 - _OWN_LINKS) >= _APART)

    def _revised(self, copies: Array, count: int | None, earlier: Array) -> Array:
        vectors, links = self._neighbours.vectors, self._neighbours.links(np.arange(len(copies)), copies)
        both_ways = _both_ways(links)
        if count:
            # Only texts without a theme can found one. It then competes with the others for a place.
            fresh = communities(both_ways)
            is_founder = (earlier < 0) & (np.bincount(fresh, earlier < 0) >= np.bincount(fresh) / 2)[fresh]
            fresh = without_small(np.where(is_founder, fresh, -1), copies, _FIRST_SIZE)
            groups = np.where(fresh < 0, earlier, fresh + self._free)
            groups = np.where(groups < 0, _voted(links, groups, 0), groups)
            return self._numbered(resized(vectors, groups, count, _FIRST_SIZE))
        groups = self._numbered(_with_bursts_apart(revised(both_ways, earlier)))
        is_known = (groups == earlier) & (earlier >= 0)
        groups = self._numbered(without_twins(vectors, without_small(groups, copies, 2), is_known))
        fits = _share_within(both_ways, groups) >= np.where(groups == earlier, _TO_STAY, _TO_JOIN)
        return np.where(fits | (copies >= _FIRST_SIZE), groups, -1)

    def _numbered(self, groups: Array) -> Array:
        """Each theme's number goes to the group that shares the most with it, unless that is a small part."""
        both = (groups >= 0) & (self.themes >= 0)
        pairs, shared = np.unique(groups[both] * self._free + self.themes[both], return_counts=True)
        sizes = np.bincount(self.themes[self.themes >= 0])
        numbers = np.append(self._free + np.arange(groups.max() + 1), -1)
        for at in np.argsort(-shared, kind="stable").tolist():
            group, theme = divmod(pairs[at], self._free)
            if numbers[group] >= self._free and 4 * shared[at] > sizes[theme] > 0:
                numbers[group], sizes[theme] = theme, 0
        numbered: Array = numbers[groups]
        return numbered


def without_small(groups: Array, copies: Array, least: int) -> Array:
    return np.where(np.bincount(groups + 1, copies)[groups + 1] >= least, groups, -1)


def _both_ways(links: csr_array) -> csr_array:
    both, count = csr_array(links + links.T), links.shape[0]
    first = count - int(_NEWEST * count)
    newest = slice(both.indptr[first], None)
    both.data[newest] *= np.where(both.indices[newest] >= first, _TOGETHER, 1)
    return both


def _with_bursts_apart(groups: Array) -> Array:
    """A group's newest texts become a group, if they are a minority but far more than its share.

    If they are only more of the same, the two are twins and are joined again.
    """
    first, sizes = len(groups) - int(_NEWEST * len(groups)), np.bincount(groups)
    newest = np.bincount(groups[first:], minlength=len(sizes))
    has_burst = (2 * newest <= sizes) & (special.bdtrc(newest - 1, sizes, _NEWEST) < _BURST_LEVEL)
    return np.append(groups[:first], groups[first:] + len(sizes) * has_burst[groups[first:]])


def _voted(links: csr_array, groups: Array, needed: float) -> Array:
    """For each row of links, the group that has the most of them, if that is over the `needed` share."""
    if not links.nnz:
        return np.full(links.shape[0], -1)
    votes = links @ csr_array((1.0 * (groups >= 0), (np.arange(len(groups)), groups.clip(0))))
    return np.where(votes.max(axis=1).toarray() > needed, votes.argmax(axis=1), -1)


def _share_within(links: csr_array, groups: Array) -> Array:
    """Of each node's links. A node without any has all of them within."""
    cells = links.tocoo()
    outside = np.bincount(cells.row, cells.data * (groups[cells.row] != groups[cells.col]), len(groups))
    shares: Array = 1 - outside / np.maximum(links.sum(axis=1), 1e-9)
    return shares
