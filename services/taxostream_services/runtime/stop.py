"""Asking a service to finish what it holds and stop."""

import signal
import time

_SIGNALS = (signal.SIGTERM, signal.SIGINT)


class StoppedError(Exception):
    """A stop was requested during a wait. What was not committed is done again later."""


class Stop:
    """A flag for all threads. It takes no lock, which a signal handler could deadlock on."""

    def __init__(self) -> None:
        self._requested = False

    def request(self) -> None:
        self._requested = True

    def requested(self) -> bool:
        return self._requested

    def sleep(self, seconds: float) -> None:
        """Wait, or raise `StoppedError` soon after a stop is requested."""
        end = time.monotonic() + seconds
        while not self._requested:
            if (left := end - time.monotonic()) <= 0:
                return
            time.sleep(min(left, 0.05))
        raise StoppedError

    def on_signals(self) -> None:
        """Let SIGTERM or SIGINT request the stop. A second signal ends the process at once."""

        def handle(*_: object) -> None:
            self.request()
            for number in _SIGNALS:
                signal.signal(number, signal.SIG_DFL)

        for number in _SIGNALS:
            signal.signal(number, handle)
