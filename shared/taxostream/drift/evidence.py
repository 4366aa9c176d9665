"""Sequential tests on a run of successes and failures.

A fall is found by Page's CUSUM ("Continuous inspection schemes", 1954): the log-likelihood ratio
of a lower success rate against the usual one, summed over the latest labels, for the start that
makes it largest. The usual rate is only an estimate, so the test takes a lower bound on it, and
an alarm must also pass a two-sample test against the pages behind that estimate.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Final, NamedTuple

CONFIRMATION: Final = 7.0
"""The log-likelihood ratio that the two-sample test asks for."""

_HOPELESS: Final = -12.0
"""Once the sum over the latest labels is this low, no earlier start is tried."""

RECOVERY_LABELS: Final = 30
RECOVERY_GAP: Final = 0.05
_RECOVERY_EVIDENCE: Final = 6.0


class Rate(NamedTuple):
    hits: float
    pages: int

    @property
    def level(self) -> float:
        return self.hits / self.pages if self.pages else 0.0

    def bound(self, z: float) -> float:
        """Wilson's bound, `z` standard errors away: below for a negative `z`."""
        if not self.pages:
            return float(z > 0)
        spread = z * math.sqrt(self.hits * (1 - self.level) + z * z / 4)
        return min(1.0, max(0.0, (self.hits + z * z / 2 + spread) / (self.pages + z * z)))


class Trial(NamedTuple):
    """One label: whether the model got it right, and how it did on held-out pages at the time."""

    offset: int
    category: str
    success: bool
    usual: Rate


class Test(NamedTuple):
    caution: float
    """Standard errors between the held-out rate and the rate that counts as unchanged."""
    fallen: Callable[[float], float]
    """The rate that it looks for, given the unchanged one."""
    threshold: float


SHARP_FALL: Final = Test(1.0, lambda rate: rate / 2, 9.0)
MILD_FALL: Final = Test(2.0, lambda rate: rate / (2.5 - 1.5 * rate), 9.0)
"""The odds of success fall by a factor of 2.5."""
RECALL_TESTS: Final = (SHARP_FALL, MILD_FALL)
AMBIGUITY_TESTS: Final = (Test(2.0, lambda rate: rate * 0.75, 11.0),)
"""A success is a page not given one particular other category. There are many, hence the bar."""


class Fall(NamedTuple):
    strength: float
    """The evidence as a share of the threshold: 1 or more is an alarm."""
    trials: Sequence[Trial]
    """Those since the likeliest start, latest first."""

    @property
    def before(self) -> float:
        return sum(trial.usual.level for trial in self.trials) / len(self.trials)

    @property
    def after(self) -> Rate:
        return Rate(sum(trial.success for trial in self.trials), len(self.trials))


def strongest_fall(latest_first: Callable[[], Iterable[Trial]], tests: Sequence[Test]) -> Fall:
    """The best evidence that any of `tests` finds in the trials."""
    strongest = Fall(0.0, [])
    for test in tests:
        total, best, length, trials = 0.0, 0.0, 0, []
        for trial in latest_first():
            trials.append(trial)
            total += _steps(trial.usual, test)[trial.success]
            if total > best:
                best, length = total, len(trials)
            elif total < _HOPELESS:
                break
        if best / test.threshold > strongest.strength:
            fall = Fall(best / test.threshold, trials[:length])
            pages = sum({t.category: t.usual.pages for t in fall.trials}.values())
            confirmed = _two_sample(Rate(fall.before * pages, pages), fall.after) / CONFIRMATION
            if confirmed > strongest.strength:
                strongest = fall._replace(strength=min(fall.strength, confirmed))
    return strongest


def recovery(latest_first: Iterable[Trial], fallen: float) -> Rate | None:
    """The latest trials, if they are near their usual rate and clearly above the share `fallen`
    of it, where they had been."""
    hits, expected, total = 0, 0.0, 0.0
    for pages, trial in enumerate(latest_first, 1):
        usual = trial.usual.level
        hits, expected = hits + trial.success, expected + usual
        back = max(usual - RECOVERY_GAP, 0.8 * usual)
        low = min(max(fallen, 0.5) * usual, 0.85 * back)
        if low > 0:
            total += math.log(back / low if trial.success else (1 - back) / (1 - low))
        near = hits >= expected - RECOVERY_GAP * pages
        if near and pages >= RECOVERY_LABELS and total >= _RECOVERY_EVIDENCE:
            return Rate(hits, pages)
    return None


@lru_cache(maxsize=1 << 16)
def _steps(usual: Rate, test: Test) -> tuple[float, float]:
    """What a failure and a success add to the sum."""
    unchanged = usual.bound(-test.caution)
    if unchanged < 0.01:
        return 0.0, 0.0
    fallen = test.fallen(unchanged)
    return math.log((1 - fallen) / (1 - unchanged)), math.log(fallen / unchanged)


def _two_sample(before: Rate, after: Rate) -> float:
    """The log-likelihood ratio of two rates against one, or 0 if there is no fall."""
    if after.level >= before.level:
        return 0.0
    together = Rate(before.hits + after.hits, before.pages + after.pages)
    return _log_likelihood(before) + _log_likelihood(after) - _log_likelihood(together)


def _log_likelihood(rate: Rate) -> float:
    counts = (rate.hits, rate.pages - rate.hits)
    return sum(count * math.log(count / rate.pages) for count in counts if count > 0)
