"""Fitting one node's topic model with gensim. Only training `hcl` imports this."""

from collections.abc import Sequence
from typing import Any, Final

import numpy as np
from gensim.models import LdaModel
from gensim.utils import FakeDict
from scipy.sparse import csr_array

from taxostream.compiled import kernel
from taxostream.model.arrays import Floats, Ints, Longs
from taxostream.model.examples import parts
from taxostream.model.topics import (
    FAINTEST,
    SPARE_CELLS,
    Mixer,
    Topics,
    explained,
    infer,
    new_mixer,
    shapes_of,
)
from taxostream.text.wide import borrow_all

_PASSES: Final = 10


@kernel
def _expect(mixer: Mixer, pages: tuple[Longs, Ints, Floats], amounts: Floats, uses: Floats) -> None:
    """Fill `amounts[page, topic]`, and add up `uses[word, topic]`."""
    mixer, (starts, features, counts) = borrow_all((mixer, pages))
    for page in range(len(amounts)):
        start, size = starts[page], starts[page + 1] - starts[page]
        for word in range(infer(mixer, 0, features[start:], counts[start:], size)):
            for topic in range(amounts.shape[1]):
                uses[mixer.rows[word], topic] += explained(mixer, 0, word, topic)
        for topic in range(amounts.shape[1]):
            amounts[page, topic] = mixer.amounts[topic]


class CompiledLda(LdaModel):  # type: ignore[misc]
    """gensim's online LDA over a matrix of counts. A document is the number of a row.

    gensim starts, schedules and updates the topics. Its inference, a Python loop, gives way to the
    one that serves, so the SVMs are trained on exactly the vectors that they will be shown.
    """

    def __init__(self, counts: csr_array, topics: int, seed: Sequence[int]) -> None:
        self._counts = counts
        super().__init__(
            num_topics=topics,
            id2word=FakeDict(counts.shape[1]),
            passes=_PASSES,
            eval_every=None,
            random_state=np.random.RandomState(np.random.MT19937(seed)),
        )

    def chances(self) -> Floats:
        """`[word, topic]`"""
        chances = np.ascontiguousarray(self.expElogbeta.T)
        return np.where(chances < FAINTEST, np.float32(0), chances)

    def inference(
        self, chunk: Sequence[int], collect_sstats: bool = False
    ) -> tuple[Floats, Floats]:
        chances, starts = self.chances(), np.array([0, self.num_terms])
        words, none = np.arange(self.num_terms, dtype=np.int32), np.empty(0, np.float32)
        shapes = shapes_of(starts, np.array([self.num_topics]), np.array([0]))
        model = Topics(starts, words, np.append(chances, SPARE_CELLS), none)
        mixer = new_mixer(model, shapes, self.num_terms)
        amounts, uses = np.empty((len(chunk), self.num_topics), np.float32), np.zeros_like(chances)
        _expect(mixer, parts(self._counts[np.asarray(chunk)]), amounts, uses)
        return amounts, uses.T

    def print_topics(self, *_: Any) -> None:
        """gensim would sort and format the topics for its log after every update."""
