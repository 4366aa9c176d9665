"""The layout of `tables.zlib`: what the kernels know of Unicode and of HTML's entities.

The file is shipped rather than computed, so that start-up costs a millisecond and hashes do not
depend on the Unicode version of the Python that runs. `build_tables.py` writes it. Inflated, it
is one little-endian uint32 array:

    0           for each run of 128 code points, where its entries start
    ENTITIES    a hash table with linear probing; a slot is (key of the name, code, second code)
    the rest    the runs of entries, equal runs stored once, and the replacements

An entry is `kind | detail << 3 | where << 11`. For a MARK, `detail` is its combining class. A
REPLACED character stands for the `detail` code points at `where`, none of which is REPLACED.
"""

from pathlib import Path
from typing import Final

FILE: Final = Path(__file__).with_name("tables.zlib")

SEPARATOR, LETTER, UNSPACED, MARK, JAMO, REPLACED = range(6)
KIND_MASK: Final = 7
DETAIL_SHIFT: Final = 3
WHERE_SHIFT: Final = 11

CODE_POINTS: Final = 0x110000
RUN_BITS: Final = 7
RUN: Final = 1 << RUN_BITS

ENTITIES: Final = CODE_POINTS // RUN
ENTITY_SLOTS: Final = 8191
SLOT_SIZE: Final = 3


def extend_key(key: int, byte: int) -> int:
    """Add a byte to the key of an entity's name, which starts as 0."""
    return (key * 16777619 + byte) & 0xFFFFFFFF
