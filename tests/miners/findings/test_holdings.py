"""Rows of pair counts against a dense matrix."""

import numpy as np
import pytest

from pgsluice_miners.core import Ragged
from pgsluice_miners.counts.holdings import Holdings, count_row, row_for


@pytest.mark.parametrize("least_degree", [0, 2])
@pytest.mark.parametrize("width", [130, 65_535, 65_536])
def test_rows_are_true_for_baskets_of_any_length(width, least_degree):
    """The lengths are around those of the copied blocks, and the widths around the most for 16 bits."""
    random = np.random.default_rng(width)
    sizes = [*random.integers(12, size=3000), 0, 31, 33, 63, 65, 130, 32, 64]
    degrees = np.array([random.permutation(130) < size for size in sizes]) * random.integers(
        1, 4, (3008, 130)
    )
    degrees[-8:] *= 3
    tids = Ragged.of_pairs(*np.nonzero(degrees.T), 130)._replace(
        degrees=degrees.T[degrees.T > 0].astype("u2")
    )
    rows = np.append(np.full(width - 130, -1), random.permutation(130))
    held, dense = (
        Holdings.of(tids, rows, len(sizes), least_degree),
        degrees[:, rows[-130:]] >= (least_degree or 1),
    )
    assert held.baskets().tolist() == [(width - 130 + np.flatnonzero(own)).tolist() for own in dense]
    row, true = row_for(held), dense.T.astype(int) @ dense
    for place in range(130):
        for end, least in ((130, 1), (place, 9)):
            seen = row.seen[: count_row(held, width - 130 + place, width - 130 + end, least, row)]
            assert sorted(seen) == np.flatnonzero(row.counts).tolist()
            wanted = true[place] * (true[place] >= least) * (np.arange(130) < end)
            assert row.counts[-130:].tolist() == wanted.tolist()
            row.counts[seen] = 0
