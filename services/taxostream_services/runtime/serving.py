"""Following the serving version, off the hot path."""

import contextlib
import hashlib
import logging
import time
from datetime import datetime

from taxostream import Model, load
from taxostream.atomic import write_atomically
from taxostream.errors import InputError, ModelError, TaxostreamError
from taxostream.registry import State
from taxostream_services.runtime.service import Service

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_RETRY_REFUSED_SECONDS = 60.0
_NOTHING_PUBLISHED = "waiting: no version is published; run `taxostream init` or `models publish`"


class ServingModel:
    """Polls the registry on its own thread, and swaps in each version once it is checked and warm.

    A bad version, or a registry that is down or emptied, leaves the present model in use. With
    none in use yet, the first two fall back on a local copy of the last good version.
    """

    def __init__(self, service: Service) -> None:
        self._service = service
        self._model: Model | None = None
        self._refused = ("", 0.0)
        """The revision of the state whose version was refused, and when to try it again."""
        # Installations may share a home folder. A new password is no new installation.
        settings = service.settings
        address = settings.registry.get_secret_value().rpartition("@")[2].partition("?")[0]
        name = hashlib.sha256(f"{address.split('://')[-1]} {settings.prefix}".encode()).hexdigest()
        self._copy = settings.home.expanduser() / "last-good" / f"{name[:16]}.model"
        for outcome in ("loaded", "refused"):
            service.metrics.model_loads.labels(outcome)
        service.require("model")
        service.every(_POLL_SECONDS, self._follow)

    def current(self) -> Model:
        """The model to use for the next batch. It waits for the first, or raises `StoppedError`."""
        while self._model is None:
            self._service.stop.sleep(0.02)
        return self._model

    def _follow(self) -> None:
        try:
            state = self._service.registry.state()
            if state.serving is None:
                if self._model is None:
                    self._service.health.failing("model", _NOTHING_PUBLISHED)
            elif self._model is None or self._model.version != state.serving:
                self._load(state.serving, state)
        except TaxostreamError as error:
            if self._model is None:
                self._fall_back(error)

    def _load(self, version: str, state: State) -> None:
        revision, retry_at = self._refused
        if state.revision == revision and time.monotonic() < retry_at:
            return
        try:
            content = self._service.registry.fetch(version)
            model = Model.from_bytes(content)
            if model.version != version:
                raise ModelError(f"it holds version {model.version}; publish that model again")
        except InputError as error:
            self._refused = (state.revision, time.monotonic() + _RETRY_REFUSED_SECONDS)
            self._service.metrics.model_loads.labels("refused").inc()
            log.error("version %s is refused: %s", version, error, extra={"version": version})
            raise
        try:
            write_atomically(self._copy, content)
        except TaxostreamError as error:
            log.warning("starting may need the registry, for want of a local copy: %s", error)
            # An older copy may be of a version that was rolled back.
            with contextlib.suppress(OSError):
                if self._copy.read_bytes() != content:
                    self._copy.unlink()
        del content  # or it would add to the peak, beside two models
        self._use(model, "the registry")

    def _fall_back(self, cause: TaxostreamError) -> None:
        try:
            model = load(self._copy)
        except TaxostreamError:
            self._service.health.failing("model", f"waiting, with no good local copy: {cause}")
        else:
            self._use(model, "the last good local copy")

    def _use(self, model: Model, origin: str) -> None:
        model.warm(explain=self._service.settings.explain)
        before, self._model = self._model, model
        version, metrics = model.version, self._service.metrics
        made = datetime.fromisoformat(version.partition("-")[0]).timestamp()
        metrics.model.labels(version).set(1)
        metrics.model_age.labels(version).set_function(lambda: time.time() - made)
        if before:
            metrics.model.remove(before.version)
            metrics.model_age.remove(before.version)
        metrics.model_loads.labels("loaded").inc()
        log.info("serving version %s, from %s", version, origin, extra={"version": version})
        self._service.health.well("model")
