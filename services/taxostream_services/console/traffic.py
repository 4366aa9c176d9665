"""Throughput over the last hour, from the offsets of `results`. No result is read."""

import time
from collections import deque
from itertools import pairwise
from typing import Final

from taxostream.bus import Bus

SAMPLE_SECONDS: Final = 5.0
_SAMPLES: Final = 720


class Traffic:
    def __init__(self, bus: Bus) -> None:
        self._bus = bus
        self._samples: deque[tuple[float, int]] = deque(maxlen=_SAMPLES)
        self.results: int | None = None
        self.waiting: int | None = None
        self.dead_letters: int | None = None

    def sample(self) -> None:
        self.results = sum(self._bus.end_offsets("results").values())
        self._samples.append((time.time(), self.results))
        self.waiting = self._bus.lag("pages", "classifier")
        self.dead_letters = self._bus.end_offsets("dead-letters")[0]

    def rates(self) -> list[tuple[float, float]]:
        """Times, and the results a second since the time before."""
        return [
            (end, max(0, after - before) / (end - start))
            for (start, before), (end, after) in pairwise(self._samples.copy())
            if end > start
        ]
