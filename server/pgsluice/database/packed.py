"""Named arrays as bytes: a Zstandard stream of NumPy `.npy` arrays without pickles.

The first names the rest.
"""

import io

import numpy as np
import zstandard
from numpy.lib.format import header_data_from_array_1_0, read_array, write_array_header_1_0

from pgsluice.errors import PgsluiceError
from pgsluice_miners.core.packing import Arrays

_PIECE = 16 << 20


class Unusable(PgsluiceError):
    """A snapshot is missing, damaged or of an unknown format. The source can give it again."""


def encode(arrays: Arrays) -> memoryview:
    packed = io.BytesIO()
    with zstandard.ZstdCompressor(level=1).stream_writer(packed, closefd=False) as stream:
        for array in (np.array(list(arrays)), *arrays.values()):
            # NumPy's `write_array` would copy the data twice on its way to a stream.
            rows = np.asarray(array, order="C")
            write_array_header_1_0(stream, header_data_from_array_1_0(rows))
            stream.write(rows.reshape(-1).view(np.uint8).data)
    return packed.getbuffer()


def decode(data: bytearray) -> Arrays:
    try:
        with zstandard.ZstdDecompressor().stream_reader(data) as stream:
            names = read_array(stream, allow_pickle=False).tolist()
            return {name: read_array(stream, allow_pickle=False) for name in names}
    except (zstandard.ZstdError, ValueError):
        raise Unusable("the snapshot is corrupt: an entry lacks a part") from None


def pieces(data: memoryview) -> list[memoryview]:
    """Of a size that suits a row."""
    return [data[first : first + _PIECE] for first in range(0, len(data), _PIECE)]
