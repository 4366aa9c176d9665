"""The arrays that kernels take. Each other type would cost another compile."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from taxostream.text.wide import LINE

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Hashes = NDArray[np.uint64]


def aligned_zeros(size: int, kind: DTypeLike) -> NDArray[Any]:
    """An array that starts on a cache line, so that no block of lanes lies across two."""
    room = np.zeros(size + LINE, kind)
    return room[-room.ctypes.data % LINE // room.itemsize :][:size]
