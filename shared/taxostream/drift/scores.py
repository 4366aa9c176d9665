"""How the serving version answered each audit: the monitor's evidence."""

from collections import deque
from typing import Final, Literal, NamedTuple

from taxostream.drift.evidence import Rate, Trial
from taxostream.feedback.tables import Tables

WINDOW: Final = 400
"""The labels of a category, or of a pool, that a test looks back over."""

_CACHED_WINDOWS: Final = 2_000

_SCHEMA: Final = """
CREATE TABLE IF NOT EXISTS scores (
    offset INTEGER PRIMARY KEY, truth TEXT, answer TEXT, pool TEXT, version TEXT,
    usual_pages INTEGER, usual_hits INTEGER, usual_answers INTEGER
);
CREATE INDEX IF NOT EXISTS scores_by_truth ON scores (truth);
CREATE INDEX IF NOT EXISTS scores_by_pool ON scores (pool) WHERE pool IS NOT NULL
"""

Group = Literal["truth", "pool"]


class Score(NamedTuple):
    trial: Trial
    answer: str
    """A category, or "" for none."""
    usual_answers: int
    """How many of the baseline's pages had that answer."""


class Scores:
    """Shares its tables with a corpus: a score counts for as long as its label does."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._windows: dict[tuple[Group, str], deque[Score]] = {}
        tables.define(_SCHEMA)

    def add(self, score: Score, pool: str | None, version: str) -> None:
        offset, truth, _, usual = score.trial
        self._tables.run(
            "INSERT INTO scores VALUES (?,?,?,?,?,?,?,?)",
            [offset, truth, score.answer, pool, version, usual.pages, usual.hits, score[2]],
        )
        for key in (("truth", truth), ("pool", pool)):
            if key in self._windows:
                self._windows[key].appendleft(score)

    def window(self, group: Group, id: str) -> deque[Score]:
        """The latest scores of a category or a pool, latest first."""
        if (group, id) not in self._windows:
            if len(self._windows) >= _CACHED_WINDOWS:
                del self._windows[next(iter(self._windows))]
            rows = self._tables.run(
                f"""SELECT offset, truth, answer, usual_hits, usual_pages, usual_answers
                FROM scores JOIN labels USING (offset) WHERE {group} = ? AND current
                ORDER BY offset DESC LIMIT {WINDOW}""",
                [id],
            )
            scores = (
                Score(Trial(offset, truth, truth == answer, Rate(hits, pages)), answer, answers)
                for offset, truth, answer, hits, pages, answers in rows
            )
            self._windows[group, id] = deque(scores, WINDOW)
        return self._windows[group, id]

    def withdraw(self, offsets: set[int]) -> set[str]:
        """Note that these labels no longer count, and return the categories that had them."""
        query = "SELECT truth FROM scores WHERE offset = ?"
        touched = {truth for offset in offsets for (truth,) in self._tables.run(query, [offset])}
        if offsets:
            self._windows.clear()  # a retraction also brings earlier labels back
        return touched

    def page_id(self, offset: int) -> str:
        return str(self._tables.run("SELECT page FROM labels WHERE offset = ?", [offset])[0][0])
