"""The installation as the console sees it. What is down is shown as it was last seen."""

import gc
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Final, NamedTuple

from taxostream import Model, Page
from taxostream.adjusting.decision import Decision
from taxostream.drift.incidents import Incidents
from taxostream.drift.summary import Summary
from taxostream.errors import TaxostreamError, UnavailableError
from taxostream.feedback.events import Incident
from taxostream.feedback.tables import Tables
from taxostream.model import file
from taxostream.registry import Registry, State, Stored
from taxostream.taxonomy.routing import Move
from taxostream_services.console.catalogue import catalogue_of
from taxostream_services.console.excerpts import excerpt
from taxostream_services.console.finder import finder_of
from taxostream_services.console.labelling import Queue
from taxostream_services.console.local import Local
from taxostream_services.console.traffic import SAMPLE_SECONDS, Traffic
from taxostream_services.operations.incidents import latest_summary
from taxostream_services.operations.runs import Pulse, adjuster_pulse, awaiting_operator, decisions
from taxostream_services.runtime.metrics import ConsoleMetrics
from taxostream_services.runtime.service import Service
from taxostream_services.runtime.serving import ServingModel

_SUMMARY_SECONDS: Final = 2.0


class Rollout(NamedTuple):
    state: State
    versions: list[Stored]
    decisions: list[Decision]
    pulse: Pulse | None

    @property
    def held(self) -> Decision | None:
        return awaiting_operator(self.decisions, self.state)


class Installation:
    def __init__(self, service: Service) -> None:
        self.service = service
        self.metrics = ConsoleMetrics(service.metrics.registry)
        self.local, self.traffic = Local(service), Traffic(service.bus)
        self.queue = Queue(service.bus, self.local)
        self._models = ServingModel(service)
        self._rollout = Rollout(State(), [], [], None)
        self._summary: Summary | None = None
        self._summary_due = 0.0
        self._warmed: tuple[str, int] | None = None
        self._stored: set[str] = set()
        self._moves: dict[str, list[Move]] = {}
        service.every(SAMPLE_SECONDS, self.traffic.sample)
        service.every(1, self._warm)

    def faults(self) -> list[tuple[str, str]]:
        """Which of the bus and the registry are down, and why."""
        faults = self.service.health.faults()
        return [(part, fault) for part in ("bus", "registry") if (fault := faults[part])]

    def model(self) -> Model | None:
        return None if self.service.health.faults()["model"] else self._models.current()

    def serving_model(self) -> Model:
        if model := self.model():
            return model
        raise UnavailableError(f"no model is loaded ({self.service.health.faults()['model']})")

    def registry(self) -> Registry:
        """Raises at once for one that is known to be down, where a call would wait."""
        if fault := self.service.health.faults()["registry"]:
            raise UnavailableError(f"the registry is not well: {fault}")
        return self.service.registry

    def rollout(self) -> Rollout:
        with suppress(TaxostreamError):
            registry = self.registry()
            self._rollout = Rollout(
                registry.state(), registry.versions(), decisions(registry), adjuster_pulse(registry)
            )
        return self._rollout

    def summary(self) -> Summary | None:
        """It can be megabytes, so it is read only for a page, and not for each."""
        if time.monotonic() >= self._summary_due:
            with suppress(TaxostreamError):
                self._summary = latest_summary(self.registry())
                self._summary_due = time.monotonic() + _SUMMARY_SECONDS
        return self._summary

    def incidents(self) -> list[Incident]:
        """The open ones, then the closed ones, each with the latest first."""
        summary = self.summary()
        events = [*(summary.incidents if summary else ()), *self.local.drift.copy()]
        with closing(Tables()) as tables:
            known = Incidents(tables)
            known.update(events)
        closed = {event.id: event for event in events if event.state == "closed"}
        found = [*(i for i in known.open() if i.id not in closed), *closed.values()]
        return sorted(found, key=lambda incident: (incident.state == "closed", -incident.offset))

    def namer(self) -> Callable[[str], list[str]]:
        """From an id to its path. An id that no taxonomy has any more stands for itself."""
        model = self.model()
        taxonomies = [self.local.taxonomy, *([model.taxonomy] if model else [])]
        return lambda id: next((t.path(id) for t in taxonomies if id in t), [id])

    def moves(self, version: str) -> list[Move]:
        if (moves := self._moves.get(version)) is None:
            model = self.model()
            if model and model.version == version:
                moves = model.manifest.moves
            else:
                moves = file.parse(self.registry().fetch(version))[0].moves
            self._moves[version] = moves
        return moves

    def _warm(self) -> None:
        """Do for a new version or taxonomy what the first page would wait for."""
        model, taxonomy = self.model(), self.local.taxonomy
        if model is None:
            return
        if self._warmed != (model.version, id(taxonomy)):
            model.warm(explain=True)
            excerpt(Page(html="<p>"), 1)
            catalogue_of(model)
            finder_of(model.taxonomy)
            finder_of(taxonomy)
            # A full collection would otherwise walk all of this, and Numba, during some request.
            gc.unfreeze()
            gc.collect()
            gc.freeze()
            self._warmed = (model.version, id(taxonomy))
        stored = {entry.version for entry in self.registry().versions()}
        for version in self._stored - stored:
            self._moves.pop(version, None)
        for version in sorted(stored - self._stored, reverse=True):
            with suppress(TaxostreamError):  # its page tries again, and shows the reason
                self.moves(version)
        self._stored = stored
