"""What the adjuster does while it holds the lease."""

import logging
import time
from dataclasses import dataclass
from typing import Final

import msgspec
from msgspec import Struct

from taxostream import Model
from taxostream.adjusting.adjuster import Run, lags, trained_through
from taxostream.adjusting.decision import Decision, Trigger
from taxostream.adjusting.schedule import LastRun, Schedule
from taxostream.bus import Record
from taxostream.drift.incidents import Incidents
from taxostream.feedback.corpus import Corpus
from taxostream.registry import ConflictError, State
from taxostream.reports.loop_words import behind
from taxostream_services.operations import runs
from taxostream_services.operations.topics import catch_up
from taxostream_services.runtime.dead_letters import Refusal, send_dead_letters
from taxostream_services.runtime.metrics import AdjusterMetrics
from taxostream_services.runtime.service import Service
from taxostream_services.runtime.stop import StoppedError
from taxostream_services.versions import store_model

log = logging.getLogger(__name__)

_LAST_RUN: Final = "last-run"
_REPORTED: Final = "refusals-reported"


class _Ran(Struct):
    """Kept in the registry, so that the next leader goes on from it."""

    run: LastRun
    revision: str
    """Of the state that the run left."""
    topic: str | None = None
    """The `feedback` topic that it read."""


@dataclass
class Leader:
    """Every write to the registry is fenced by `token`, and raises ConflictError without it."""

    service: Service
    metrics: AdjusterMetrics
    corpus: Corpus
    incidents: Incidents
    token: str

    def report_refusals(self) -> None:
        """Send the events that the corpus could not use to `dead-letters`."""
        registry, topic = self.service.registry, None
        while refused := self.corpus.refused():
            topic = topic or self.service.bus.identity("feedback")
            done = (registry.document(_REPORTED) or {}).get(topic, -1)
            refusals = [
                Refusal(Record(payload, offset=offset), "bad_feedback", reason)
                for offset, reason, payload in refused
                if offset > done
            ]
            if refusals:
                send_dead_letters(self.service, "feedback", refusals)
                registry.put_document(_REPORTED, {topic: refused[-1][0]}, self.token)
            self.corpus.forget_refused(refused[-1][0])

    def due(self, state: State, serving: Model, *, requested: bool) -> Trigger | None:
        settings, corpus = self.service.settings, self.corpus
        known = trained_through(serving, corpus)
        schedule = Schedule(settings.adjust_interval, settings.adjust_cooldown)
        stored = self.service.registry.document(_LAST_RUN)
        ran = msgspec.convert(stored, _Ran) if stored else None
        if ran and (ran.revision, ran.topic) == (state.revision, corpus.tables.topic):
            last = ran.run
        else:
            # Someone else chose what serves, or the topic is new, so no label after the version's
            # own has been judged against it.
            last = LastRun(state.since - schedule.cooldown, known)
        unread = corpus.position - 1 > last.through
        opened = self.incidents.open()
        if unread and lags(serving, corpus):
            return "taxonomy"
        if requested and (unread or any(i.id not in last.incidents for i in opened)):
            return "request"
        return schedule.due(corpus, opened, known, last, time.time())

    def run(self, trigger: Trigger, state: State, serving: Model) -> None:
        """One run against `state`, in which `serving` serves."""
        service, registry, began = self.service, self.service.registry, time.monotonic()
        known = list(self.incidents.latest.values())
        run = Run(self.corpus, serving, known, service.settings.adjusting(), self._heed_stop)
        if run.has_news:
            log.info("a run begins (%s)", trigger, extra={"trigger": trigger})
        hold = 'publish is "manual"' if service.settings.publish == "manual" else None
        decision = run.decide(trigger, time.time, "publishing is paused" if state.paused else hold)
        if decision.outcome != "dropped":
            state = self._roll_out(run, decision, state)
        last = LastRun(time.time(), run.through, decision.incidents)
        ran = _Ran(last, state.revision, self.corpus.tables.topic)
        # With nothing new there is no decision, except to withdraw a candidate that is held.
        if run.has_news or runs.awaiting_operator(runs.decisions(registry), state):
            runs.record_decision(registry, decision, self.token)
            self.metrics.runs.labels(decision.trigger).inc()
            self.metrics.decisions.labels(decision.outcome).inc()
            self.metrics.run_seconds.set(time.monotonic() - began)
            _log(decision)
        registry.put_document(_LAST_RUN, msgspec.to_builtins(ran), self.token)
        registry.prune(service.settings.keep_versions)

    def _roll_out(self, run: Run, decision: Decision, state: State) -> State:
        """Refit and store the candidate, and publish a winner. Returns the state after that."""
        registry = self.service.registry
        model = run.refit(time.time())
        catch_up(self.corpus, self.service.bus)
        if run.overtaken(self.corpus):
            decision.outcome = "dropped"
            decision.reason = "labels were retracted, or the taxonomy edited, while it trained"
            return state
        if registry.state() != state:
            raise ConflictError("the serving version was changed during a run, which is discarded")
        store_model(registry, model, "adjuster")
        decision.version = model.version
        if decision.outcome == "held":
            return state
        return registry.publish(model.version, state, self.token)

    def _heed_stop(self, stage: str, done: int, total: int | None) -> None:
        if self.service.stop.requested():
            raise StoppedError


def _log(decision: Decision) -> None:
    message = f"candidate {decision.outcome}: {decision.reason}"
    if decision.outcome == "held":
        message += f"; {behind(decision)}; see `taxostream models show {decision.version}`"
    level = logging.WARNING if decision.outcome == "held" else logging.INFO
    log.log(level, "%s", message, extra={"outcome": decision.outcome, "version": decision.version})
