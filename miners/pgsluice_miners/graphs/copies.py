"""Near copies among findings on graphs: `[exchange] ⇒ [fee]` says what `[rate] ⇒ [fee]` does."""

import numpy as np
from scipy.sparse import triu

from pgsluice_miners.core import Array, Ragged
from pgsluice_miners.graphs.members import Members
from pgsluice_miners.graphs.sets import as_matrix

# Jaccard's index of the graphs behind two findings that are near copies, and of those behind two like sides.
_NEAR, _LIKE = 2 / 3, 1 / 2


def sort_out(members: Members, sides: Array) -> tuple[Array, Array]:
    """Of findings with one or two members each, the best first: which to keep, and which to put last.

    A finding goes if a better one rests on nearly the same graphs and has like sides. With other sides, it
    has something more to say of those graphs, and only waits.
    """
    covers = [as_matrix(members.covers.take(side), members.graphs) for side in sides.T]
    # Two fields of documents are also alike if one lies within the other.
    about = members.subjects.extended(
        members.concepts.where(members.counts[members.concepts.values] < members.graphs)
    )
    subjects = [as_matrix(about.take(side), len(members.counts)) for side in sides.T]
    graphs = covers[0].multiply(covers[-1]).astype(np.int32)
    sizes, shared = graphs.sum(axis=1), triu(graphs @ graphs.T, 1, "coo")
    near = shared.data >= _NEAR * (sizes[shared.row] + sizes[shared.col] - shared.data)
    better, worse = shared.row[near], shared.col[near]

    def are_like(one: int, other: int) -> Array:
        like: Array = subjects[one][better].multiply(subjects[other][worse]).sum(axis=1) > 0
        # A new complaint and its new queue are two trends.
        if sides.shape[1] > 1 and not like.all():
            pairs = np.column_stack([sides[better, one], sides[worse, other]])[~like]
            both = members.counted.count(pairs)[:, 0]
            like[~like] = both >= _LIKE * (members.counts[pairs].sum(axis=1) - both)
        return like

    like = (are_like(0, 0) & are_like(-1, -1)) | (are_like(0, -1) & are_like(-1, 0))
    kept = np.ones(len(sides), np.bool_)
    for finding, originals in enumerate(Ragged.of_pairs(worse[like], better[like], len(sides)).tolist()):
        kept[finding] = not kept[originals].any()
    return kept, np.isin(np.arange(len(sides)), worse[kept[better]])
