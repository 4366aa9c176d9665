"""Explaining the pause on first use."""

from collections.abc import Callable

from numba.core import event


def announce_compiling(say: Callable[[str], None]) -> None:
    """Have `say` called once if a kernel is compiled, and not if all come from the cache."""
    event.register("numba:compile", _Announcer(say))


class _Announcer(event.Listener):  # type: ignore[misc]
    def __init__(self, say: Callable[[str], None]) -> None:
        self._say = say
        self._said = False

    def on_start(self, _: object) -> None:
        if not self._said:
            self._said = True
            self._say("Compiling for this machine. That happens once; later runs start at once.")

    def on_end(self, _: object) -> None:
        pass
