"""The monitor: scores audits with the serving version, and opens and closes incidents."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Final

from msgspec.structs import replace

from taxostream import codec
from taxostream.bus import Record
from taxostream.drift import evidence
from taxostream.drift.baselines import Baselines
from taxostream.drift.evidence import Fall, Rate, Trial
from taxostream.drift.incidents import (
    OPERATOR,
    RECOVERED,
    RETIRED,
    RETRACTED,
    Incidents,
    Subject,
    drifted,
    subject,
)
from taxostream.drift.scores import Score, Scores
from taxostream.feedback.corpus import Changes, Corpus
from taxostream.feedback.events import Incident, timestamp
from taxostream.feedback.tables import Tables
from taxostream.model.model import Model

_MOST_NAMED: Final = 20
"""Categories, or example pages, in one incident."""


class Monitor:
    """Each call changes the tables wholly or not at all. After an error, make a new monitor."""

    def __init__(self, tables: Tables) -> None:
        self.tables = tables
        self.corpus = Corpus(tables, contents=False)
        self.baselines = Baselines(tables)
        self.incidents = Incidents(tables)
        self.scores = Scores(tables)
        self.pools: dict[str, str] = {}
        self._version = ""
        self._now = 0.0

    def observe(self, records: Sequence[Record], model: Model, now: float) -> Changes:
        """Take in the next records of `feedback`, with `model` serving."""
        self._now = now
        with self.tables.writing():
            if model.version != self._version:
                self._follow(model)
            changes = self.corpus.apply(records)
            self._reconsider(self.scores.withdraw(changes.withdrawn))
            through = model.manifest.lineage.through(self.tables.topic)
            audits = [
                (label, page)
                for label, page in changes.added
                if label.kind == "audit"
                and label.offset not in changes.withdrawn
                and label.offset > through
            ]
            seen = model.saw(page for _, page in audits)
            audits = [audit for audit, saw in zip(audits, seen, strict=True) if not saw]
            merged = self.corpus.taxonomy.merged
            results = model.classify([page for _, page in audits])
            for (label, _), result in zip(audits, results, strict=True):
                answer = result.category or ""
                self._score(label.offset, label.category, merged.get(answer, answer))
        return changes

    def absorb(self, events: Iterable[Incident]) -> None:
        """Take in events of `drift`: an operator's, and after a loss of state its own."""
        with self.tables.writing():
            for incident in self.incidents.update(events):
                for category in drifted(incident) if incident.reason == OPERATOR else ():
                    window = self.scores.window("truth", category)
                    if answers := [s.answer for s in window if s.trial.offset >= incident.since]:
                        self.baselines.accept(category, answers)

    def unsent(self) -> list[Incident]:
        """Events for `drift`. They stay here, across restarts, until `mark_sent`."""
        return self.tables.mark("unsent", list[Incident], [])

    def mark_sent(self) -> None:
        self.tables.set_mark("unsent", [])

    def _follow(self, model: Model) -> None:
        self._version = model.version
        drifting = {category for i in self.incidents.open() for category in drifted(i)}
        if self.tables.mark("version", str, "") != model.version:
            self.baselines.follow(model, drifting)
            self.tables.set_mark("version", model.version)
        self.pools = self.baselines.pools(model.taxonomy)
        for incident in self.incidents.open():
            named = [category in model.taxonomy for category in incident.categories]
            if not (any(named) if incident.pool is not None else all(named)):
                self._close(incident, RETIRED, self.corpus.position - 1)

    def _score(self, offset: int, truth: str, answer: str) -> None:
        baseline, pool = self.baselines[truth], self.pools.get(truth)
        trial = Trial(offset, truth, truth == answer, baseline.rate(truth))
        self.scores.add(Score(trial, answer, baseline.answers.get(answer, 0)), pool, self._version)
        subjects: list[Subject] = [("recall", truth), ("ambiguity", truth)]
        for about in subjects if pool is None else [*subjects, ("pool", pool)]:
            known = self.incidents.latest.get(about)
            if known is not None and known.state == "opened":
                if trial.success and offset > known.offset:
                    self._try_closing(known, offset)
            elif not trial.success and (answer or about[0] != "ambiguity"):
                fall = self._fall(about, answer, known.offset if known else -1)
                if fall.strength >= 1:
                    self._open(about, answer, fall)

    def _trials(self, about: Subject, partner: str, after: int) -> Iterator[Trial]:
        """The subject's trials, latest first, back to the offset `after`."""
        kind, id = about
        window = self.scores.window("pool" if kind == "pool" else "truth", id)
        scores = takewhile(lambda score: score.trial.offset > after, window)
        if kind == "recall":
            yield from (score.trial for score in scores)
        elif kind == "pool":
            # No category brings more labels than its baseline has pages. Otherwise a flood of
            # one, whose baseline may be far off, would pass for a fall of them all.
            brought: Counter[str] = Counter()
            for trial, _, _ in scores:
                brought[trial.category] += 1
                if brought[trial.category] <= trial.usual.pages:
                    yield trial
        else:
            confused = max(
                (Rate(s.usual_answers, s.trial.usual.pages) for s in window if s.answer == partner),
                key=lambda rate: rate.bound(2),
                default=self.baselines[id].rate(partner),
            )
            usual = Rate(confused.pages - confused.hits, confused.pages)
            yield from (Trial(s.trial.offset, id, s.answer != partner, usual) for s in scores)

    def _fall(self, about: Subject, partner: str, after: int, through: int | None = None) -> Fall:
        def trials() -> Iterator[Trial]:
            found = self._trials(about, partner, after)
            return found if through is None else (t for t in found if t.offset <= through)

        tests = evidence.AMBIGUITY_TESTS if about[0] == "ambiguity" else evidence.RECALL_TESTS
        return evidence.strongest_fall(trials, tests)

    def _open(self, about: Subject, partner: str, fall: Fall) -> None:
        kind, id = about
        failures = [trial for trial in fall.trials if not trial.success]
        offset, before, after = fall.trials[0].offset, fall.before, fall.after.level
        categories = [id]
        if kind == "pool":
            shortfall: dict[str, float] = {}
            for trial in fall.trials:
                missed = trial.usual.bound(-1) - trial.success
                shortfall[trial.category] = shortfall.get(trial.category, 0) + missed
            worst = sorted(shortfall, key=lambda category: -shortfall[category])[:_MOST_NAMED]
            categories = [category for category in worst if shortfall[category] > 0] or worst[:1]
        elif kind == "ambiguity":
            categories.append(partner)
            reverse = self.baselines[partner].rate(id).level
            lately = self.scores.window("truth", partner)
            since = [s.answer == id for s in lately if s.trial.offset >= fall.trials[-1].offset]
            before = 1 - before + reverse
            after = 1 - after + (sum(since) / len(since) if len(since) >= 20 else reverse)
        # The same evidence gives the same id, so an event sent twice is known for a repeat.
        name = codec.encode([about, offset])
        incident = Incident(
            id=hashlib.blake2b(name, digest_size=5).hexdigest(),
            state="opened",
            signal="ambiguity" if kind == "ambiguity" else "recall",
            categories=categories,
            before=round(before, 4),
            after=round(after, 4),
            labels=len(fall.trials),
            model=self._version,
            ts=timestamp(self._now),
            since=fall.trials[-1].offset,
            offset=offset,
            pool=id if kind == "pool" else None,
            examples=[self.scores.page_id(trial.offset)[:500] for trial in failures[:_MOST_NAMED]],
        )
        self._announce(incident)

    def _try_closing(self, incident: Incident, offset: int) -> None:
        about, before, after = subject(incident), incident.before, incident.after
        trials = self._trials(about, incident.categories[-1], incident.offset)
        if incident.signal == "ambiguity":
            reverse = self.baselines[incident.categories[-1]].rate(about[1]).level
            before, after = min(1, 1 - before + reverse), max(0, 1 - after + reverse)
        if incident.pool is None:  # the level before the incident, even if baselines were lost
            trials = (trial._replace(usual=Rate(before, 1)) for trial in trials)
        if rate := evidence.recovery(trials, after / max(before, 0.01)):
            level = rate.level if incident.signal == "recall" else 1 - rate.level + reverse
            self._close(
                replace(incident, after=round(level, 4), labels=rate.pages), RECOVERED, offset
            )

    def _reconsider(self, touched: set[str]) -> None:
        """Close the incidents that rested on labels which no longer count."""
        for incident in self.incidents.open() if touched else ():
            if touched.intersection(drifted(incident)):
                about, partner = subject(incident), incident.categories[-1]
                falls = (self._fall(about, partner, -1, end) for end in (incident.offset, None))
                if all(fall.strength < 0.5 for fall in falls):
                    self._close(incident, RETRACTED, self.corpus.position - 1)

    def _close(self, incident: Incident, reason: str, offset: int) -> None:
        when = timestamp(self._now)
        self._announce(
            replace(
                incident, state="closed", reason=reason, offset=offset, model=self._version, ts=when
            )
        )

    def _announce(self, incident: Incident) -> None:
        self.tables.set_mark("unsent", [*self.unsent(), *self.incidents.update([incident])])
