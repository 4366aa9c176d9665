"""What a service depends on, and whether each part answered lately."""

import logging
import math
import time

log = logging.getLogger(__name__)


class Health:
    """The latest word on each part. Any thread may report."""

    def __init__(self) -> None:
        self._parts: dict[str, tuple[str | None, float]] = {}

    def expect(self, part: str) -> None:
        """The service is not ready until `part` is reported well."""
        self._parts[part] = (_NOT_YET, math.inf)

    def well(self, part: str, for_seconds: float = math.inf) -> None:
        """With `for_seconds`, silence for that long is a fault: a check may hang."""
        if self._parts.get(part, _UNKNOWN)[0] not in (None, _NOT_YET):
            log.info("%s: well again", part, extra={"part": part})
        self._parts[part] = (None, time.monotonic() + for_seconds)

    def failing(self, part: str, fault: object) -> None:
        """A fault is logged when it is new, not each time that it is found."""
        if self._parts.get(part, _UNKNOWN)[0] != str(fault):
            log.warning("%s: %s", part, fault, extra={"part": part})
        self._parts[part] = (str(fault), math.inf)

    def faults(self) -> dict[str, str | None]:
        """For each part, what is wrong with it, or None."""
        now = time.monotonic()
        return {
            part: "it has not answered lately" if now > expiry else fault
            for part, (fault, expiry) in self._parts.copy().items()
        }


_NOT_YET = "not checked yet"
_UNKNOWN = (None, math.inf)
