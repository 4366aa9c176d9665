"""Running services as child processes."""

import json
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

from taxostream.errors import InputError
from taxostream_services.runtime.logs import start_logging
from taxostream_services.runtime.stop import Stop, StoppedError
from taxostream_services.settings import Settings

log = logging.getLogger(__name__)

SERVICES: Final = ("classifier", "monitor", "adjuster", "console")

_LONGEST_PAUSE = 30.0
_GRACE_SECONDS = 8.0


class _Child:
    def __init__(self, name: str, settings: Settings) -> None:
        self.name, self._settings = name, settings
        self._pause, self._restart_at = 0.5, 0.0
        self._start()

    def tend(self) -> None:
        """Restart it if it has ended, after a pause that grows while it keeps ending."""
        code, now = self.process.poll(), time.monotonic()
        if code is None:
            return
        if code == 2:
            raise InputError(f"the {self.name} refused its settings, so all services were stopped")
        if not self._restart_at:
            lasted = now - self._started > _LONGEST_PAUSE
            self._pause = 1.0 if lasted else min(2 * self._pause, _LONGEST_PAUSE)
            self._restart_at = now + self._pause
            log.error("the %s ended with %d; restarting it in %.0f s", self.name, code, self._pause)
        elif now >= self._restart_at:
            self._start()

    def _start(self) -> None:
        # In a session of its own, a child gets Ctrl-C once, from here.
        self.process = subprocess.Popen(
            [sys.executable, "-m", "taxostream_services", "run", "supervised", self.name],
            stdin=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )
        assert self.process.stdin
        with suppress(BrokenPipeError):
            self.process.stdin.write(json.dumps(self._settings.revealed()).encode() + b"\n")
        self._started, self._restart_at = time.monotonic(), 0.0
        log.info("started the %s", self.name, extra={"child": self.name, "pid": self.process.pid})


def supervise(settings: Settings, names: Sequence[str] = SERVICES) -> None:
    """Return after SIGTERM or Ctrl-C, once every service has ended."""
    start_logging("up", settings.log_level)
    settings.open_bus().close()  # a bad URL is reported once, and not by each service
    settings.open_registry().close()
    stop, children = Stop(), []
    stop.on_signals()
    try:
        for number, name in enumerate(names):
            port = settings.metrics_port and settings.metrics_port + number
            children.append(_Child(name, settings.model_copy(update={"metrics_port": port})))
        with suppress(StoppedError):
            while True:
                stop.sleep(0.1)
                for child in children:
                    child.tend()
    finally:
        for child in children:
            child.process.terminate()
        deadline = time.monotonic() + _GRACE_SECONDS
        for child in children:
            try:
                child.process.wait(max(0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                log.warning("the %s did not stop in time, and is killed", child.name)
                child.process.kill()
                child.process.wait()
    log.info("stopped")


def inherited_settings() -> Settings:
    """In a child: its settings, which come by stdin since anyone may read a command line.

    Stdin closes when the supervisor ends, however it ends, and that stops the child.
    """

    def stop_with_parent() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    settings = Settings(**json.loads(sys.stdin.readline()))
    threading.Thread(target=stop_with_parent, daemon=True).start()
    return settings
