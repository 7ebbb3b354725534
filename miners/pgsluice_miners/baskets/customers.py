"""A basket's customer, as a code: a hash of 64 bits of the customer's text.

So no snapshot's base holds a customer's key, and a customer who has gone leaves nothing to compact.
Among a million customers, the chance that any two share a code is 3 in 100 million.
"""

import numpy as np

from pgsluice_miners.core import Array, Strings, checksums, kernel

NOBODY = 0


def codes_of(texts: Strings) -> Array:
    """The same in every process. NULL is `NOBODY`."""
    codes = checksums.mixed(_hashes(texts.data, texts.starts, texts.lengths)) | 1
    return np.where(texts.lengths < 0, NOBODY, codes)


def numbered(codes: Array) -> Array:
    """Some baskets' customers as numbers from 0 without gaps. A basket of `NOBODY` has one of its own.

    >>> numbered(np.array([7, NOBODY, 5, 7, NOBODY])).tolist()
    [1, 2, 0, 1, 3]
    """
    numbers, is_known = np.empty(len(codes), np.int32), codes != NOBODY
    known, numbers[is_known] = np.unique(codes[is_known], return_inverse=True)
    numbers[~is_known] = len(known) + np.arange(len(codes) - np.count_nonzero(is_known))
    return numbers


@kernel
def _hashes(data: Array, starts: Array, lengths: Array) -> Array:
    """FNV-1a."""
    hashes = np.full(len(starts), 0xCBF29CE484222325, np.uint64)
    for text in range(len(starts)):
        for place in range(starts[text], starts[text] + lengths[text]):
            hashes[text] = (hashes[text] ^ np.uint64(data[place])) * np.uint64(0x100000001B3)
    return hashes
