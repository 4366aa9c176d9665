"""From the costs of a beam to probabilities, fitted on pages that were held out.

The leaves in the beam share the probability with a remainder, "none of these", in a softmax. A
leaf's odds fall with its cost, so calibration never reorders them. The remainder's grow with the
cost of the best leaf, and depend on how many pages that leaf was trained on.
"""

import numpy as np

from taxostream.compiled import inlined, kernel
from taxostream.model.arrays import Doubles, Floats, Ints
from taxostream.model.manifest import Calibration
from taxostream.model.scorer import BEAM, Ranking

_GUESS = np.array([5.0, -3.0, 1.0, 0.0])
_TRUST_IN_GUESS = 0.3
"""Worth a page or two: it keeps a tiny corpus from claiming certainty."""
_MOST_PAGES = 50_000


@inlined
def _height(cost: np.float32) -> np.float32:
    return np.float32(np.sqrt(cost + np.float32(0.25)))


@inlined
def share_out(costs: Floats, log_size: float, calibration: Calibration, shares: Doubles) -> None:
    """Fill `shares` with the probability of each place in one page's beam."""
    best = _height(costs[0])
    total = np.exp(
        calibration.remainder
        + calibration.remainder_by_cost * best
        + calibration.remainder_by_size * log_size
    )
    for place in range(BEAM):
        shares[place] = np.exp(np.float32(calibration.sharpness) * (best - _height(costs[place])))
        total += shares[place]
    for place in range(BEAM):
        shares[place] /= total


@kernel
def _slopes(
    ranking: Ranking, truth: Ints, log_sizes: Floats, calibration: Calibration
) -> tuple[float, Doubles, Doubles]:
    """The loss, its gradient and its Hessian, summed over the pages."""
    loss, gradient, hessian = 0.0, np.zeros(4), np.zeros((4, 4))
    shares, mean, signals = np.zeros(BEAM + 1), np.zeros(4), np.zeros((BEAM + 1, 4))
    for page in range(len(truth)):
        costs, log_size = ranking.costs[page], log_sizes[ranking.leaves[page, 0]]
        share_out(costs, log_size, calibration, shares)
        right, shares[BEAM] = BEAM, 1.0
        for place in range(BEAM):
            leaf = ranking.leaves[page, place]
            signals[place, 0] = _height(costs[0]) - _height(costs[place]) if leaf else 0
            shares[BEAM] -= shares[place]
            right = place if leaf == truth[page] else right
        signals[BEAM, 1], signals[BEAM, 2], signals[BEAM, 3] = 1, _height(costs[0]), log_size
        loss -= np.log(max(shares[right], 1e-30))
        for one in range(4):
            mean[one] = 0
            for place in range(BEAM + 1):
                mean[one] += shares[place] * signals[place, one]
            gradient[one] += mean[one] - signals[right, one]
            for other in range(one + 1):
                spread = -mean[one] * mean[other]
                for place in range(BEAM + 1):
                    spread += shares[place] * signals[place, one] * signals[place, other]
                hessian[one, other] += spread
                hessian[other, one] = hessian[one, other]
    return loss, gradient, hessian


def calibrate(ranking: Ranking, truth: Ints, log_sizes: Floats) -> Calibration:
    """The most likely calibration, by Newton's method. `truth` has each page's right leaf."""
    pages = np.flatnonzero(ranking.leaves[:, 0])[:_MOST_PAGES]
    ranking, truth = Ranking(ranking.leaves[pages], ranking.costs[pages]), truth[pages]
    best, least, step = _GUESS, np.inf, np.zeros(4)
    for _ in range(60):
        trial = best + step
        loss, gradient, hessian = _slopes(ranking, truth, log_sizes, Calibration(*trial))
        loss += _TRUST_IN_GUESS / 2 * np.sum((trial - _GUESS) ** 2)
        if loss < least and trial[0] > 0.01:
            best, least = trial, loss
            pull = _TRUST_IN_GUESS * (trial - _GUESS)
            step = -np.linalg.solve(hessian + _TRUST_IN_GUESS * np.eye(4), gradient + pull)
        else:
            step /= 2
        if np.abs(step).max() < 1e-3:
            break
    return Calibration(*best.round(4).tolist())
