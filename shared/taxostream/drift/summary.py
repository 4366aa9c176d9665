"""What the monitor knows, as one document for `status`, metrics and the console."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Final, Literal, NamedTuple

from msgspec import Struct

from taxostream.drift.evidence import Rate
from taxostream.drift.incidents import drifted
from taxostream.drift.monitor import Monitor
from taxostream.feedback.events import Incident

ENOUGH_LABELS: Final = 20
CATEGORY_LABELS: Final = 100
"""A category's figures are those of its latest labels, so that they follow a repair."""

FRESH_DAYS: Final = 30
"""An older label says nothing about health."""

_MOST_LABELS: Final = 100_000
_POINTS: Final = 120
_LEAST_IN_POINT: Final = 50
_PARTNERS: Final = 5
_CLOSED_INCIDENTS: Final = 50

State = Literal["steady", "drifting", "not enough labels"]


class Confusion(Struct):
    """`pages` of a category were given `category`. `ambiguity` is P_AB + P_BA."""

    category: str
    pages: int
    ambiguity: float


class Figures(Struct):
    """Of a category or a pool. `low` to `high` is the 95% interval of `recall`."""

    state: State
    support: int
    recall: float
    low: float
    high: float
    baseline: float | None


class CategoryFigures(Figures):
    precision: float | None
    confusions: list[Confusion]
    pool: str | None
    """For a rare category, its key in `Summary.pools`."""


class Point(Struct):
    """The accuracy on a run of audits, which ended at `at` with `model` serving."""

    at: float
    labels: int
    accuracy: float
    model: str


class Summary(Struct):
    """A category that is not listed has no fresh audit, and so not enough labels."""

    at: float
    model: str
    position: int
    """The next offset of `feedback`."""
    state: State
    audits: int
    accuracy: float | None
    """Of the latest thousand audits."""
    answerable: int
    """The categories that the model can answer with."""
    judged: int
    """Those of them with enough labels, alone or in their pool."""
    labels_wanted: int
    """The audits that the others lack."""
    categories: dict[str, CategoryFigures]
    pools: dict[str, Figures]
    history: list[Point]
    incidents: list[Incident]
    """The open ones, then the latest closed."""
    topic: str | None = None
    """The `feedback` topic that its offsets are of."""


class _Audit(NamedTuple):
    truth: str
    answer: str
    at: float
    version: str


def summarise(monitor: Monitor, version: str, answerable: Sequence[str], now: float) -> Summary:
    """`answerable` are the leaves of the serving `version`, which the monitor has observed with."""
    taxonomy, merged = monitor.corpus.taxonomy, monitor.corpus.taxonomy.merged
    rows = monitor.tables.run(
        """SELECT truth, answer, at, version FROM scores JOIN labels USING (offset)
        WHERE current AND at > ? ORDER BY offset DESC LIMIT ?""",
        [now - FRESH_DAYS * 86_400, _MOST_LABELS],
    )
    audits = [_Audit(merged.get(t, t), merged.get(a, a), *rest) for t, a, *rest in rows]
    audits = [audit for audit in audits if audit.truth in taxonomy]
    answers: dict[str, list[str]] = defaultdict(list)
    answered: dict[str, list[bool]] = defaultdict(list)
    pooled: dict[str, list[_Audit]] = defaultdict(list)
    for audit in audits:
        answers[audit.truth].append(audit.answer)
        answered[audit.answer].append(audit.truth == audit.answer)
        if audit.truth in monitor.pools:
            pooled[monitor.pools[audit.truth]].append(audit)
    counts = {truth: Counter(own[:CATEGORY_LABELS]) for truth, own in answers.items()}

    opened = monitor.incidents.open()
    drifting = {category for incident in opened for category in drifted(incident)}
    categories = {}
    for truth, own in counts.items():
        usual = monitor.baselines[truth].rate(truth)
        given = answered[truth][:CATEGORY_LABELS]
        partners = [other for other, _ in own.most_common() if other != truth and other in taxonomy]
        categories[truth] = CategoryFigures(
            *_figures(Rate(own[truth], own.total()), truth in drifting),
            round(usual.level, 4) if usual.pages else None,
            round(sum(given) / len(given), 4) if given else None,
            [_confusion(truth, other, counts) for other in partners[:_PARTNERS]],
            monitor.pools.get(truth),
        )
    pools = {}
    for pool, members in pooled.items():
        latest = members[:CATEGORY_LABELS]
        level = sum(monitor.baselines[a.truth].rate(a.truth).level for a in latest) / len(latest)
        troubled = any(incident.pool == pool for incident in opened)
        pools[pool] = Figures(*_figures(_rate(latest), troubled), round(level, 4))

    lacking: dict[tuple[bool, str], int] = {}
    judged = 0
    for category in answerable:
        home = monitor.pools.get(category)
        has = len(answers.get(category, ()) if home is None else pooled.get(home, ()))
        judged += has >= ENOUGH_LABELS
        lacking[home is None, category if home is None else home] = max(0, ENOUGH_LABELS - has)
    enough = 2 * judged >= len(answerable)
    closed = [i for i in monitor.incidents.latest.values() if i.state == "closed"]
    return Summary(
        at=now,
        model=version,
        position=monitor.corpus.position,
        state="drifting" if opened else "steady" if enough else "not enough labels",
        audits=len(audits),
        accuracy=round(_rate(audits[:1000]).level, 4) if audits else None,
        answerable=len(answerable),
        judged=judged,
        labels_wanted=sum(lacking.values()),
        categories=categories,
        pools=pools,
        history=_history(audits),
        incidents=opened + sorted(closed, key=lambda i: -i.offset)[:_CLOSED_INCIDENTS],
        topic=monitor.tables.topic,
    )


def worst(summary: Summary, most: int) -> list[str]:
    """The categories that matter most: drifting ones, then those surest to have a low recall."""
    found = summary.categories
    return sorted(found, key=lambda id: (found[id].state != "drifting", found[id].high, id))[:most]


def _rate(audits: Sequence[_Audit]) -> Rate:
    return Rate(sum(audit.truth == audit.answer for audit in audits), len(audits))


def _figures(rate: Rate, drifting: bool) -> tuple[State, int, float, float, float]:
    state: State = "steady" if rate.pages >= ENOUGH_LABELS else "not enough labels"
    low, high = round(rate.bound(-1.96), 4), round(rate.bound(1.96), 4)
    return "drifting" if drifting else state, rate.pages, round(rate.level, 4), low, high


def _confusion(truth: str, other: str, counts: dict[str, Counter[str]]) -> Confusion:
    there = counts[truth][other] / counts[truth].total()
    back = counts[other][truth] / counts[other].total() if other in counts else 0
    return Confusion(other, counts[truth][other], round(there + back, 4))


def _history(latest_first: Sequence[_Audit]) -> list[Point]:
    size = max(_LEAST_IN_POINT, len(latest_first) // _POINTS)
    runs = (latest_first[at : at + size] for at in range(0, len(latest_first) - size + 1, size))
    return [Point(run[0].at, size, round(_rate(run).level, 4), run[0].version) for run in runs][
        ::-1
    ]
