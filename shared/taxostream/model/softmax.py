"""A choice among options, each scored by the same weighted sum of its signals."""

import numpy as np

from taxostream.model.arrays import Doubles, Longs

_TRUST_IN_GUESS = 1.0
"""Worth a few cases: it keeps a handful of them from claiming certainty."""


def log_chances(signals: Doubles, weights: Doubles, offsets: Doubles | float = 0.0) -> Doubles:
    """`[case, option]`, from `signals[case, option, signal]`."""
    merits = np.einsum("cos,s->co", signals, weights) + offsets
    merits -= merits.max(axis=1, keepdims=True)
    return np.asarray(merits - np.log(np.exp(merits).sum(axis=1, keepdims=True)))


def most_likely(
    signals: Doubles,
    chosen: Longs,
    guess: Doubles,
    counts: Doubles | None = None,
    offsets: Doubles | float = 0.0,
) -> Doubles:
    """The weights that best explain each case's `chosen` option, by Newton's method."""
    cases = np.arange(len(signals))
    counts = np.ones(len(cases)) if counts is None else counts
    best, least, step = guess.copy(), np.inf, np.zeros(len(guess))
    for _ in range(60):
        trial = best + step
        logs = log_chances(signals, trial, offsets)
        loss = _TRUST_IN_GUESS / 2 * np.sum((trial - guess) ** 2) - counts @ logs[cases, chosen]
        if loss < least:
            best, least, chances = trial, float(loss), np.exp(logs)
            means = np.einsum("co,cos->cs", chances, signals)
            slope = counts @ (means - signals[cases, chosen]) + _TRUST_IN_GUESS * (trial - guess)
            spread = (signals - means[:, None]) * np.sqrt(chances * counts[:, None])[..., None]
            spread = spread.reshape(-1, len(guess))
            step = -np.linalg.solve(spread.T @ spread + _TRUST_IN_GUESS * np.eye(len(guess)), slope)
        else:
            step /= 2
        if np.abs(step).max() < 1e-3:
            break
    return best
