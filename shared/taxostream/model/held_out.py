"""What a model remembers of its training pages: no text, only how each fared while held out."""

from collections.abc import Iterable
from hashlib import blake2b
from typing import Final, NamedTuple

import numpy as np

from taxostream.codec import content_id
from taxostream.events import Page
from taxostream.model.arrays import Hashes, Ints

NOT_HELD_OUT: Final = -2


class HeldOut(NamedTuple):
    """An entry for each training page, in the order of the keys."""

    keys: Hashes
    truth: Ints
    """Positions in the taxonomy."""
    predicted: Ints
    """By a model without the page's fold: -1 for no answer, or `NOT_HELD_OUT`."""


def page_keys(pages: Iterable[Page]) -> Hashes:
    """A hash of each page's id, which also decides its fold. The id 7 is the id "7"."""
    ids = (content_id(page) if page.id == "" else str(page.id) for page in pages)
    digests = [blake2b(id.encode(errors="replace"), digest_size=8).digest() for id in ids]
    return np.frombuffer(bytearray().join(digests), "<u8")
