"""The loop over labelled history, on a simulated clock that ticks once a page.

The corpus, the monitor, the schedule and the gate are those of the services. Only the bus and the
registry are missing, a run takes no time, and no operator publishes what is held.
"""

import random
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Final

import numpy as np
from msgspec import Struct

from taxostream import codec
from taxostream.adjusting.adjuster import Options, Run, trained_through
from taxostream.adjusting.decision import Decision
from taxostream.adjusting.schedule import LastRun, Schedule
from taxostream.bus import Record
from taxostream.drift.monitor import Monitor
from taxostream.errors import InputError
from taxostream.evaluation.scores import category_scores
from taxostream.events import Page, Result
from taxostream.feedback.corpus import Corpus
from taxostream.feedback.events import Feedback, FeedbackEvent, Incident, Signal, TaxonomyChange
from taxostream.feedback.tables import Tables
from taxostream.model.manifest import Lineage
from taxostream.model.model import Model
from taxostream.model.training import train
from taxostream.progress import Progress, silent
from taxostream.taxonomy import Taxonomy

STEP: Final = 10
"""Pages classified at a time. None of their labels is seen before all of them are classified."""

_POINTS: Final = 60


def replay_schedule(pages: int, every: int | None = None) -> Schedule:
    """For a stream of `pages`, a run `every` so many: by default a tenth of them."""
    every = every or max(300, pages // 10)
    return Schedule(every, every / 4)


class Loop:
    """Classifier, monitor and adjuster in one process. `now` counts the pages classified."""

    def __init__(
        self, seed: Sequence[Page], model: Model, schedule: Schedule, options: Options
    ) -> None:
        """`model` is the first version, trained on `seed`."""
        self._schedule, self._options = schedule, options
        self.corpus, self.monitor = Corpus(Tables()), Monitor(Tables())
        self.serving = model.with_lineage(Lineage(None, len(seed)), datetime.fromtimestamp(0, UTC))
        self.now = 0
        self.incidents: list[Incident] = []
        self.decisions: list[Decision] = []
        self._last = LastRun(0, len(seed))
        events = [Feedback.of(page, "seed") for page in seed]
        self.deliver([TaxonomyChange(model.taxonomy.to_json()), *events])

    def classify(self, pages: Sequence[Page]) -> list[Result]:
        self.now += len(pages)
        return self.serving.classify(pages)

    def deliver(self, events: Sequence[FeedbackEvent]) -> None:
        """Put events on `feedback`, and let the monitor read them."""
        records = [
            Record(codec.encode(event), offset=offset, timestamp=self.now)
            for offset, event in enumerate(events, self.corpus.position)
        ]
        self.corpus.apply(records)
        self.monitor.observe(records, self.serving, self.now)
        self.incidents += self.monitor.unsent()
        self.monitor.mark_sent()

    def adjust(self) -> Decision | None:
        """Let the adjuster run, if it is due."""
        incidents, known = self.monitor.incidents, trained_through(self.serving, self.corpus)
        trigger = self._schedule.due(self.corpus, incidents.open(), known, self._last, self.now)
        if trigger is None:
            return None
        run = Run(self.corpus, self.serving, list(incidents.latest.values()), self._options)
        decision = run.decide(trigger, lambda: self.now, hold=None)
        if decision.outcome == "published":
            self.serving = run.refit(self.now)
            decision.version = self.serving.version
        self._last = LastRun(self.now, run.through, decision.incidents)
        self.decisions.append(decision)
        return decision


class Score(Struct):
    accuracy: float
    macro_f1: float


class Point(Struct):
    """Accuracy on the pages since the point before."""

    at: int
    adaptive: float
    frozen: float


class ReplayedIncident(Struct):
    """`at` and `closed_at` count the pages seen."""

    id: str
    at: int
    paths: list[list[str]]
    signal: Signal
    before: float
    after: float
    labels: int
    closed_at: int | None = None


class Findings(Struct):
    """What `replay --json` prints. In a decision, `at` counts the pages seen."""

    pages: int
    labels: int
    adaptive: Score
    frozen: Score
    incidents: list[ReplayedIncident]
    decisions: list[Decision]
    timeline: list[Point]


@dataclass(frozen=True)
class Replay:
    findings: Findings
    results: list[Result]
    """One for each page of the stream, in order."""


def replay(
    seed: Sequence[Page],
    stream: Sequence[Page],
    taxonomy: Taxonomy | None = None,
    *,
    learner: str = "linear",
    label_rate: float = 1.0,
    label_delay: int = 0,
    every: int | None = None,
    options: Options | None = None,
    random_seed: int = 0,
    progress: Progress = silent,
) -> Replay:
    """Train on `seed`, then classify `stream` while a share `label_rate` of its labels comes back,
    `label_delay` pages late. The adjuster's interval is `every` pages.
    """
    if not 0 <= label_rate <= 1:
        raise InputError(f"the label rate is {label_rate}; give a share from 0 to 1")
    if label_delay < 0 or (every is not None and every < 1):
        raise InputError("the label delay and the interval are counted in pages; give 1 or more")
    if not stream or not all(page.label for page in (*seed, *stream)):
        raise InputError("replay needs a stream of pages, and a label on every page")
    taxonomy = taxonomy or Taxonomy.from_labels(p.label or "" for p in (*seed, *stream))
    truth = np.array([taxonomy.index[taxonomy.resolve(page.label or "")] for page in stream])
    options = options or Options()
    first = train(seed, taxonomy, learner=learner, seed=random_seed, threads=options.threads)
    loop = Loop(seed, first, replay_schedule(len(stream), every), options)

    chance = random.Random(random_seed)
    waiting = deque(at for at in range(len(stream)) if chance.random() < label_rate)
    labels, results = 0, []
    incidents: dict[str, ReplayedIncident] = {}
    for start in range(0, len(stream), STEP):
        progress("Replaying", start, len(stream))
        results += loop.classify(stream[start : start + STEP])
        due = []
        while waiting and waiting[0] + label_delay < loop.now:
            due.append(stream[waiting.popleft()])
        labels += len(due)
        loop.deliver([p if isinstance(p, Feedback) else Feedback.of(p) for p in due])
        while loop.incidents:
            event = loop.incidents.pop(0)
            if event.state == "closed":
                incidents[event.id].closed_at = loop.now
            else:
                paths = [taxonomy.path(category) for category in event.categories]
                figures = (event.signal, event.before, event.after, event.labels)
                incidents[event.id] = ReplayedIncident(event.id, loop.now, paths, *figures)
        if loop.now < len(stream):
            loop.adjust()
    progress("Replaying", len(stream), len(stream))

    adaptive, frozen = (
        np.array([taxonomy.index.get(result.category or "", -1) for result in found])
        for found in (results, first.classify(stream))
    )
    scores = (
        Score(float(np.mean(found == truth)), float(category_scores(truth, found).f1.mean()))
        for found in (adaptive, frozen)
    )
    timeline = [
        Point(int(run[-1]) + 1, *(float(np.mean(f[run] == truth[run])) for f in (adaptive, frozen)))
        for run in np.array_split(np.arange(len(stream)), min(_POINTS, 1 + len(stream) // 200))
    ]
    findings = Findings(
        len(stream),
        labels,
        next(scores),
        next(scores),
        [*incidents.values()],
        loop.decisions,
        timeline,
    )
    return Replay(findings, results)
