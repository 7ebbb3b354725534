"""The order in which to show findings: strong ones first, and not the same products over and over."""

import numpy as np

from pgsluice_miners.core import Array, sort_rows

MOST_SHOWN = 1000


def diverse_order(items: Array, strength: Array, families: Array | None = None) -> Array:
    """The places of the findings, best first. `items` has a row for each, padded with -1.

    Strength is divided by one more than the number of times that its items, or its family, stand in stronger
    findings. Near copies go last: those that share two items with a stronger one, or bring no new item.

    >>> items = np.array([[1, 2, -1], [1, 2, 3], [1, 4, -1], [5, 6, -1]])
    >>> diverse_order(items, np.array([9, 8, 7, 4])).tolist()
    [0, 3, 2, 1]
    """
    order = np.argsort(-strength, kind="stable")
    items = sort_rows(items[order]).astype(np.int64)
    repeats = seen_before(items)
    copies = ((repeats > 0) | (items < 0)).all(axis=1)
    first, second = (items[:, side] for side in np.triu_indices(items.shape[1], 1))
    copies |= seen_before(np.where(second < 0, -1, first << 32 | second)).any(axis=1)
    relatives = 0 if families is None else seen_before(families[order])
    worth = strength[order] / (1 + repeats.sum(axis=1) + relatives)
    return order[np.lexsort((-worth, copies))]


def seen_before(keys: Array) -> Array:
    """For each cell, how many earlier rows hold its key; 0 for the padding."""
    flat = keys.ravel()
    order = np.argsort(flat, kind="stable")
    seen = np.empty(len(flat), np.int64)
    seen[order] = np.arange(len(flat)) - np.searchsorted(flat[order], flat[order])
    return np.where(keys < 0, 0, seen.reshape(keys.shape))
