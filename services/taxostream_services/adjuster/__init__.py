"""The adjuster: feedback and incidents in; versions, decisions and dead letters out."""

import logging
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import get_args

from taxostream.adjusting.decision import Decision, Outcome, Trigger
from taxostream.drift.incidents import Incidents
from taxostream.errors import InputError
from taxostream.feedback.corpus import Corpus
from taxostream.feedback.tables import Tables
from taxostream.registry import ConflictError, State
from taxostream_services.adjuster.backup import Backup
from taxostream_services.adjuster.leading import Leader
from taxostream_services.adjuster.lease import Lease
from taxostream_services.operations import runs
from taxostream_services.operations.rollout import NOTHING_SERVES
from taxostream_services.operations.topics import catch_up, local_folder
from taxostream_services.runtime.following import keep_following, news
from taxostream_services.runtime.metrics import AdjusterMetrics
from taxostream_services.runtime.service import Service
from taxostream_services.runtime.serving import ServingModel
from taxostream_services.runtime.stop import StoppedError
from taxostream_services.versions import fetch_model

log = logging.getLogger(__name__)

_QUIET_SECONDS = 1.0
_PATIENCE_SECONDS = 10.0
"""A run waits for a burst of labels to end, so that it is judged as a whole, but not for ever."""


def run_adjuster(service: Service) -> None:
    """Adjust until the service stops. Any number may run: one leads, and the others stand by."""
    _Adjuster(service, once=False).serve()


def adjust_once(service: Service) -> Decision | None:
    """Request a run, and stay until it is done, here or by an adjuster that leads already.

    Returns its decision, or None if there was nothing new.
    """
    registry = service.registry
    folder = local_folder(service.settings, service.bus)
    if serving := registry.state().serving:
        fetch_model(registry, serving)  # a damaged one would be waited on for ever
    elif not Backup(folder).exists():
        raise InputError(NOTHING_SERVES)
    before = runs.decisions(registry)[-1:]
    began = 0.0 if serving else time.time()
    runs.request_run(registry)
    _Adjuster(service, once=True).serve()
    if registry.document(runs.REQUEST) is not None:
        raise StoppedError
    after = runs.decisions(registry)[-1:]
    # Decisions that were restored into an empty registry are not of this run.
    return after[0] if after != before and after[0].at >= began else None


class _Adjuster:
    def __init__(self, service: Service, *, once: bool) -> None:
        self._service, self._once = service, once
        self._metrics = AdjusterMetrics(service.metrics.registry)
        for trigger in get_args(Trigger):
            self._metrics.runs.labels(trigger)
        for outcome in get_args(Outcome):
            self._metrics.decisions.labels(outcome)
        service.metrics.dead_letters.labels("bad_feedback")
        self._models, self._lease = ServingModel(service), Lease(service)
        self._metrics.leading.set_function(lambda: self._lease.token is not None)
        service.every(1.0, self._show_state)

    def serve(self) -> None:
        try:
            keep_following(self._service, self._follow, patient=not self._once)
        finally:
            self._service.stop.request()

    def _follow(self, folder: Path) -> None:
        service, registry, backup = self._service, self._service.registry, Backup(folder)
        with closing(Tables(folder, "corpus")) as tables, ExitStack() as stack:
            # An adjuster that cannot follow, as with a full disk, keeps no other from leading.
            stack.callback(self._lease.release)
            corpus, incidents = Corpus(tables), Incidents(tables)
            heard = looked = time.monotonic()
            for records, events in news(service, folder, corpus.position, tables.deleted):
                corpus.apply(records)
                incidents.update(events)
                now = time.monotonic()
                heard = now if records else heard
                if (state := registry.state()).serving:
                    backup.keep(registry, state)
                self._lease.seek()
                settled = now - heard >= _QUIET_SECONDS or now - looked >= _PATIENCE_SECONDS
                if (token := self._lease.token) and (settled or not state.serving):
                    looked = now
                    try:
                        self._lead(Leader(service, self._metrics, corpus, incidents, token), backup)
                    except ConflictError as error:
                        log.warning("%s", error)
                if self._once and registry.document(runs.REQUEST) is None:
                    service.stop.request()

    def _lead(self, leader: Leader, backup: Backup) -> None:
        service, registry = self._service, self._service.registry
        request, state = registry.document(runs.REQUEST), registry.state()
        catch_up(leader.corpus, service.bus)
        leader.report_refusals()
        if state == State():
            backup.restore(registry, leader.corpus.rollbacks(), leader.token)
            return
        serving = self._models.current()
        if serving.version != state.serving:
            return
        if trigger := leader.due(state, serving, requested=request is not None):
            self._lease.running = True
            try:
                leader.run(trigger, state, serving)
            finally:
                self._lease.running = False
            if (state := registry.state()).serving:
                backup.keep(registry, state)
        if request is not None and request == registry.document(runs.REQUEST):
            registry.put_document(runs.REQUEST, None, leader.token)

    def _show_state(self) -> None:
        state = self._service.registry.state()
        held = runs.awaiting_operator(runs.decisions(self._service.registry), state)
        self._metrics.paused.set(state.paused)
        series: dict[tuple[str, ...], float] = {}
        if held:
            series[str(held.version), ", ".join(held.categories), ", ".join(held.sources)] = 1
        self._metrics.held.replace(series)
