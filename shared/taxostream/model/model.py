"""A trained model: immutable, and safe to share between threads."""

import os
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from taxostream.atomic import write_atomically
from taxostream.errors import InputError, ModelError
from taxostream.events import Page, Result
from taxostream.model import file
from taxostream.model.answers import Answerer
from taxostream.model.explaining import Explainer
from taxostream.model.features import batches
from taxostream.model.held_out import page_keys
from taxostream.model.manifest import Lineage
from taxostream.model.parts import Parts, checked
from taxostream.model.scorer import Scorer
from taxostream.model.vocabulary import lookup_table
from taxostream.text import pack


def time_stamp(moment: datetime | None = None) -> str:
    return (moment or datetime.now(UTC)).astimezone(UTC).strftime("%Y%m%dT%H%M%SZ")


class Model:
    """Made by `taxostream.train`, `taxostream.adjust` or `taxostream.load`."""

    def __init__(self, parts: Parts, checksum: str | None = None) -> None:
        self._parts = parts
        self.manifest, self.taxonomy, self.tree = parts.manifest, parts.taxonomy, parts.tree
        self.held_out = parts.held_out
        self.sizes = np.bincount(parts.held_out.truth, minlength=len(parts.taxonomy))
        """The training pages of each category, in the taxonomy's order."""
        checksum = checksum or file.checksum(parts.manifest, parts.arrays())
        self.version = f"{parts.manifest.created}-{checksum[:4]}"

    def __repr__(self) -> str:
        return f"<Model {self.version}: {self.manifest.learner}, {len(self.tree.leaves):,} leaves>"

    def classify(
        self,
        pages: Iterable[Page],
        *,
        min_confidence: float = 0.0,
        top: int = 0,
        explain: bool = False,
    ) -> list[Result]:
        """One result for each page, in order.

        Under `min_confidence` the answer backs off to an ancestor, or to unknown. `top` lists the
        best categories, at most 10, as `alternatives`. `explain` adds the `route`.
        """
        if not 0 <= min_confidence <= 1:
            raise InputError(f"the minimum confidence is {min_confidence}; give one from 0 to 1")
        if top < 0:
            raise InputError(f"top is {top}; give the number of categories to list, or 0")
        if isinstance(pages, Page | str):
            raise InputError("classify takes several pages; pass [taxostream.Page(text=...)]")
        pages = pages if isinstance(pages, Sequence) else list(pages)
        results = []
        for batch in batches(pages):
            results += self._classify(batch, float(min_confidence), top, explain)
        return results

    def _classify(
        self, pages: Sequence[Page], least: float, top: int, explain: bool
    ) -> list[Result]:
        packed = pack(pages)
        ranking = self._scorer.rank(packed)
        results = self._answerer.results(pages, ranking, self.version, least, top)
        if explain:
            found = self._explainer.routes(packed, ranking.leaves[:, 0])
            for result, route in zip(results, found, strict=True):
                result.route = route
        return results

    def warm(self, *, explain: bool = False) -> None:
        """Do now what the first batch would wait for: lay out the weights and load the kernels."""
        self.classify([Page(text="warm")], explain=explain)

    def saw(self, pages: Iterable[Page]) -> NDArray[np.bool_]:
        """For each page, whether one with its id was among the training pages."""
        keys, known = page_keys(pages), self.held_out.keys
        return np.asarray(known[np.searchsorted(known, keys) % len(known)] == keys)

    def with_lineage(self, lineage: Lineage, created: datetime | None = None) -> "Model":
        """The same model as a new version."""
        manifest = replace(self.manifest, lineage=lineage, created=time_stamp(created))
        return Model(self._parts._replace(manifest=manifest))

    def to_bytes(self) -> bytes:
        return file.dump(self.manifest, self._parts.arrays())

    @classmethod
    def from_bytes(cls, content: bytes, name: str = "the model") -> "Model":
        """Check all of `content`. ModelError, starting with `name`, says what is wrong with it."""
        try:
            manifest, arrays, checksum = file.parse(content)
            return cls(checked(manifest, arrays), checksum)
        except ModelError as error:
            raise ModelError(f"{name}: {error}") from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file. If that fails, what was at `path` is intact."""
        write_atomically(Path(path), self.to_bytes())

    @cached_property
    def _scorer(self) -> Scorer:
        lookup = lookup_table(self._parts.vocabulary)
        return Scorer(lookup, self._parts.weights, self.tree, self.manifest.scoring)

    @cached_property
    def _answerer(self) -> Answerer:
        return Answerer(self.taxonomy, self.tree, self.sizes, self.manifest.calibration)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self._scorer, self.tree, self.taxonomy)


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model and check all of it. Nothing in the file is ever run."""
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot read it: {error.strerror}") from None
    return Model.from_bytes(content, str(path))
