"""Every limit on input. `docs/limits.md` says what happens past each."""

from typing import Final

MIB: Final = 1 << 20

EVENT_BYTES: Final = 8 * MIB
"""One event on the bus, or one record of a file."""

WHOLE_FILE_BYTES: Final = 256 * MIB
"""A workbook or a taxonomy file, which cannot be read a record at a time."""

TEXT_BYTES: Final = 1 * MIB
"""Text read from one field of a page, markup not counted."""

TAXONOMY_DEPTH: Final = 64
TAXONOMY_SIZE: Final = 250_000
LABEL_CHARACTERS: Final = 10_000

BATCH_PAGES: Final = 2_000
BATCH_BYTES: Final = 16 * MIB
"""What the kernels, a file reader or one HTTP request hold at once."""

POLL_MESSAGES: Final = 10_000
"""What a service takes from the bus at once, within `BATCH_BYTES`."""

FEATURES: Final = 1_000_000
"""Words and stems in a model. Past it the rarest are left out."""
