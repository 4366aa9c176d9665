"""Each category's figures, on audits and on the training pages that were held out."""

from collections import Counter, defaultdict
from functools import lru_cache
from typing import NamedTuple

from taxostream import Model
from taxostream.drift.evidence import Rate
from taxostream.drift.summary import ENOUGH_LABELS, Summary
from taxostream.model.held_out import NOT_HELD_OUT


class Row(NamedTuple):
    """A category with everything under it."""

    id: str
    below: int
    pages: int
    held_out: Rate
    audits: Rate
    drifting: bool
    confused: str | None
    """Where its own pages most often go astray."""

    @property
    def enough(self) -> bool:
        return self.audits.pages >= ENOUGH_LABELS


class Catalogue:
    def __init__(self, model: Model) -> None:
        self.taxonomy = taxonomy = model.taxonomy
        ids = [category.id for category in taxonomy]
        self.mistakes: dict[str, Counter[str]] = defaultdict(Counter)
        """For each category, what its held-out pages were wrongly given."""
        hits, tested = [0] * len(ids), [0] * len(ids)
        pairs = zip(model.held_out.truth.tolist(), model.held_out.predicted.tolist(), strict=True)
        for (truth, answer), pages in Counter(pairs).items():
            tested[truth] += pages * (answer != NOT_HELD_OUT)
            if answer == truth:
                hits[truth] = pages
            elif answer >= 0:
                self.mistakes[ids[truth]][ids[answer]] = pages
        self._hits, self._tested = self._summed(hits), self._summed(tested)
        self._pages, self._size = self._summed(model.sizes.tolist()), self._summed([1] * len(ids))

    def rows(self, ids: list[str], summary: Summary | None) -> list[Row]:
        live, index = summary.categories if summary else {}, self.taxonomy.index
        hits, audits, drifting = ([0] * len(index) for _ in range(3))
        for id, figures in live.items():
            if (at := index.get(id)) is not None:
                hits[at], audits[at] = round(figures.recall * figures.support), figures.support
                drifting[at] = figures.state == "drifting"
        hits, audits, drifting = map(self._summed, (hits, audits, drifting))

        def row(id: str) -> Row:
            at, confused = index[id], None
            if id in live and live[id].confusions:
                confused = live[id].confusions[0].category
            elif id in self.mistakes:
                confused = self.mistakes[id].most_common(1)[0][0]
            held_out, audited = Rate(self._hits[at], self._tested[at]), Rate(hits[at], audits[at])
            below = self._size[at] - 1
            return Row(id, below, self._pages[at], held_out, audited, drifting[at] > 0, confused)

        return list(map(row, ids))

    def _summed(self, own: list[int]) -> list[int]:
        """Add each category's value to those of its ancestors. Parents come before children."""
        for at in reversed(range(len(own))):
            if (parent := self.taxonomy.parents[at]) >= 0:
                own[parent] += own[at]
        return own


@lru_cache(1)
def catalogue_of(model: Model) -> Catalogue:
    return Catalogue(model)
