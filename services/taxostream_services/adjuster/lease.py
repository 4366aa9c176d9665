"""Being the one adjuster that may write to the registry."""

import logging
import threading
import time
from contextlib import suppress
from typing import Final

import msgspec

from taxostream.errors import TaxostreamError
from taxostream_services.operations.runs import PULSE, Pulse
from taxostream_services.runtime.service import Service

log = logging.getLogger(__name__)

LEASE_SECONDS: Final = 10.0
_RENEW_SECONDS: Final = 1.0


class Lease:
    """Takes and renews the lease on its own thread, so that it outlasts any search.

    `token` may be out of date. That is safe: the registry checks it with each write.
    """

    def __init__(self, service: Service) -> None:
        self._service = service
        self._lock = threading.Lock()
        self.token: str | None = None
        self._wanted = False
        self.running = False
        """Whether a run is under way, for `status`."""
        service.every(_RENEW_SECONDS, self._keep)

    def seek(self) -> None:
        """Lead when no other does, from now until `release`."""
        if not self._wanted:
            self._wanted = True
            self._keep()

    def release(self) -> None:
        """Let another lead at once."""
        self._wanted = False
        with self._lock, suppress(TaxostreamError):
            if token := self.token:
                self.token = None
                self._service.registry.put_document(PULSE, None, token)
                self._service.registry.release_lease(token)

    def _keep(self) -> None:
        registry = self._service.registry
        with self._lock:
            if not self._wanted:
                return
            if self.token and not registry.renew_lease(self.token, LEASE_SECONDS):
                log.warning("this adjuster has lost the lease")
                self.token = None
            if self.token is None and (token := registry.acquire_lease(LEASE_SECONDS)):
                log.info("this adjuster leads")
                self.token = token
            if self.token:
                pulse = msgspec.to_builtins(Pulse(time.time(), self.running))
                registry.put_document(PULSE, pulse, self.token)
