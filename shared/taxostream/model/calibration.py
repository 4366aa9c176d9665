"""From the costs of a beam to probabilities, fitted on pages that were held out.

The best leaf has rivals: the other leaves of the beam, with odds that fall with their cost, and a
remainder, "none of these". Its confidence is a logistic function of their total, its own cost and
its number of training pages. The rivals share what is left, so calibration never reorders leaves.
"""

from typing import Final

import numpy as np

from taxostream.compiled import inlined
from taxostream.model.arrays import Doubles, Floats, Ints
from taxostream.model.manifest import Calibration
from taxostream.model.routes import BEAM
from taxostream.model.softmax import most_likely

_RIVALS_GUESS: Final = np.array([2.0, -3.0, 1.0])
_BEST_GUESS: Final = np.array([0.0, -1.0, 0.0, 0.0])
_MOST_PAGES: Final = 50_000
_HOPELESS: Final = 4.0
"""The best cost counts up to this. Beyond it, held-out pages are too few to extrapolate from."""


@inlined
def share_out(costs: Floats, log_size: float, fitted: Calibration, shares: Doubles) -> None:
    """Fill `shares` with the probability of each place in one page's beam."""
    cost = min(costs[0], _HOPELESS)
    rivals = np.exp(fitted.remainder + fitted.remainder_by_cost * cost)
    for place in range(1, BEAM):
        shares[place] = np.exp(np.float32(fitted.sharpness) * (costs[0] - costs[place]))
        rivals += shares[place]
    odds = fitted.best + fitted.best_by_rivals * np.log(rivals)
    odds += fitted.best_by_cost * cost + fitted.best_by_size * log_size
    best = shares[0] = 1 / (1 + np.exp(-odds))
    for place in range(1, BEAM):
        shares[place] = min(best, (1 - best) / rivals * shares[place])


def calibrate(beams: Ints, costs: Floats, truth: Ints, log_sizes: Floats) -> Calibration:
    """The most likely calibration. For each page: its right category, and its best one's size."""
    pages = np.flatnonzero(beams[:, 0] >= 0)[:_MOST_PAGES]
    beams, costs = beams[pages], costs[pages]
    hits = np.column_stack([beams == truth[pages, None], np.ones(len(pages), bool)])
    ones, cost = np.ones(len(pages)), np.minimum(costs[:, 0], _HOPELESS)

    signals = np.zeros((len(pages), BEAM + 1, 3))
    signals[:, :BEAM, 0] = np.where(beams >= 0, costs[:, :1] - costs, -1e6)
    signals[:, BEAM, 1:] = np.column_stack([ones, cost])
    by_rivals = most_likely(signals, hits.argmax(axis=1), _RIVALS_GUESS)
    by_rivals[0] = max(by_rivals[0], 0.01)
    rivals = np.log(np.exp(signals[:, 1:] @ by_rivals).sum(axis=1))

    signals = np.zeros((len(pages), 2, 4))
    signals[:, 1] = np.column_stack([ones, rivals, cost, log_sizes[pages]])
    by_best = most_likely(signals, hits[:, 0].astype(np.int64), _BEST_GUESS)
    return Calibration(*np.append(by_rivals, by_best).clip(-99, 99).round(4).tolist())
