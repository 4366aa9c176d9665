"""When a search has to end before it is done."""

import time
from collections.abc import Callable

from taxostream.errors import InputError

Stop = Callable[[], bool]
"""Asked between the steps of a search, from any thread. Once it says yes, it must keep to that."""


def never() -> bool:
    return False


class Budget:
    """A `Stop` that says yes after some seconds, or as soon as another one does."""

    def __init__(self, seconds: float, stop: Stop) -> None:
        if not seconds >= 0:
            raise InputError(f"the budget is {seconds}; give a number of seconds")
        self._deadline, self._stop = time.monotonic() + seconds, stop
        self.spent = False
        """Whether it has said yes."""

    def __call__(self) -> bool:
        if self._stop() or time.monotonic() >= self._deadline:
            self.spent = True
        return self.spent
