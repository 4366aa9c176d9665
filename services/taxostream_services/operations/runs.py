"""The adjuster as others see it: its decisions, whether it is alive, and asking it to run."""

import secrets
from typing import Final

import msgspec
from msgspec import Struct

from taxostream.adjusting.decision import Decision
from taxostream.registry import Registry, State

DECISIONS: Final = "decisions"
REQUEST: Final = "run-request"
PULSE: Final = "adjuster-pulse"


class Pulse(Struct):
    """What the leading adjuster last said of itself."""

    at: float
    running: bool


def decisions(registry: Registry) -> list[Decision]:
    """The latest decisions of the gate, oldest first."""
    return msgspec.convert(registry.log(DECISIONS), list[Decision])


def record_decision(registry: Registry, decision: Decision, lease: str | None = None) -> None:
    registry.append_log(DECISIONS, msgspec.to_builtins(decision), lease)


def awaiting_operator(made: list[Decision], state: State) -> Decision | None:
    """The held candidate, unless a later decision or another serving version has overtaken it."""
    if made and made[-1].outcome == "held" and made[-1].parent == state.serving:
        return made[-1]
    return None


def request_run(registry: Registry) -> None:
    """Ask the leading adjuster to run as soon as it can. The request waits until one does."""
    registry.put_document(REQUEST, {"id": secrets.token_hex(8)})


def adjuster_pulse(registry: Registry) -> Pulse | None:
    stored = registry.document(PULSE)
    return None if stored is None else msgspec.convert(stored, Pulse)
