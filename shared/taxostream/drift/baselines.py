"""What is usual for each category, and which rare categories are judged together."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Final

import msgspec
from msgspec import Struct

from taxostream import codec
from taxostream.drift.evidence import Rate
from taxostream.feedback.tables import Tables
from taxostream.model.held_out import NOT_HELD_OUT
from taxostream.model.model import Model
from taxostream.taxonomy import Taxonomy

RARE_PAGES: Final = 30
POOL_PAGES: Final = 100
WHOLE_TREE: Final = ""


class Baseline(Struct):
    """How a category's held-out pages were answered. No answer counts under ""."""

    answers: dict[str, int] = {}
    floor: float = 0.0
    """The highest lower bound that its recall ever had."""

    @property
    def pages(self) -> int:
        return sum(self.answers.values())

    def rate(self, answer: str) -> Rate:
        return Rate(self.answers.get(answer, 0), self.pages)


class Baselines:
    """A baseline follows each new version, unless that would lower it past its floor."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        tables.define("CREATE TABLE IF NOT EXISTS baselines (category TEXT PRIMARY KEY, json BLOB)")
        self._all = {
            category: msgspec.json.decode(stored, type=Baseline)
            for category, stored in tables.run("SELECT * FROM baselines")
        }

    def __getitem__(self, category: str) -> Baseline:
        return self._all.get(category) or Baseline()

    def follow(self, model: Model, drifting: Collection[str]) -> None:
        """Take the model's held-out answers. Categories that are `drifting` keep what they have."""
        ids = [*(category.id for category in model.taxonomy), ""]
        answers: dict[str, Counter[str]] = {}
        held = model.held_out
        for truth, predicted in zip(held.truth.tolist(), held.predicted.tolist(), strict=True):
            if predicted != NOT_HELD_OUT:
                answers.setdefault(ids[truth], Counter())[ids[predicted]] += 1
        for former, heir in model.taxonomy.merged.items():
            if self._all.pop(former, None):
                self._all.pop(heir, None)  # it is another category now
                self._tables.run("DELETE FROM baselines WHERE category IN (?, ?)", [former, heir])
        for category, own in answers.items():
            known = self._all.get(category)
            level = own[category] / own.total()
            if known is None or (category not in drifting and level >= known.floor):
                self._set(category, own, known.floor if known else 0.0)

    def accept(self, category: str, answers: Iterable[str]) -> None:
        """Make these answers the norm, as an operator does by closing an incident."""
        self._set(category, Counter(answers), 0.0)

    def pools(self, taxonomy: Taxonomy) -> dict[str, str]:
        """For each rare category, the lowest ancestor with enough pages of rare ones under it."""
        return pooled(taxonomy, {id: self[id].pages for id in taxonomy.index})

    def _set(self, category: str, answers: Counter[str], floor: float) -> None:
        bound = Rate(answers[category], answers.total()).bound(-2)
        baseline = self._all[category] = Baseline(dict(answers), max(floor, bound))
        self._tables.run("REPLACE INTO baselines VALUES (?, ?)", [category, codec.encode(baseline)])


def pooled(taxonomy: Taxonomy, pages: Mapping[str, int]) -> dict[str, str]:
    """Pass the categories with few `pages` up the taxonomy until together they have enough."""
    pools: dict[str, str] = {}
    rising: dict[str | None, list[str]] = {}
    for category in reversed(taxonomy.categories):
        members = rising.pop(category.id, [])
        if 0 < pages.get(category.id, 0) < RARE_PAGES:
            members.append(category.id)
        if sum(pages[member] for member in members) >= POOL_PAGES:
            pools |= dict.fromkeys(members, category.id)
        else:
            rising.setdefault(category.parent, []).extend(members)
    return pools | dict.fromkeys(rising.get(None, []), WHOLE_TREE)
