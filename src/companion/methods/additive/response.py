"""The response, adjusted for the strata and covariates."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from companion._common.types import FloatArray
from companion.methods.additive.adjustment import Adjustment
from companion.methods.additive.basis import doubled_midranks
from companion.methods.additive.columns import normalise, standardised


class Response:
    """What the strata and covariates leave of y.

    Attributes
    ----------
    residual : ndarray
        The residuals, of norm 1. They are logistic if y is binary and there are covariates.
    scores : ndarray
        The residuals' normal scores, adjusted again and of norm 1. For a binary y, the residuals.
    spread : ndarray or None
        The standard deviation of each logistic residual, kept away from 0.
    """

    def __init__(self, y: FloatArray, adjustment: Adjustment) -> None:
        if adjustment.explains(y):
            raise ValueError("y is constant once the strata and covariates are accounted for")
        high = y == y.max()
        binary = (high | (y == y.min())).all()
        self.spread: FloatArray | None = None
        if binary and len(adjustment.basis):
            fitted = _logistic_fit(high, adjustment)
            variance = fitted * (1 - fitted)
            self.spread = np.sqrt(variance + variance.mean() / 10)
            y = high - fitted
        self.residual: FloatArray = normalise(adjustment.remove(standardised(y)))
        self.scores = self.residual if binary else _scores(y, self.residual, adjustment)


def _scores(y: FloatArray, residual: FloatArray, adjustment: Adjustment) -> FloatArray:
    values, rounding = (y, 0.0) if adjustment.trivial else (residual, 1e-13)
    scale: FloatArray | float = 1.0
    if len(adjustment.basis):
        # Scores that stretched one stratum more than another would turn the error of the
        # covariates' fit into an interaction, which the second adjustment cannot remove.
        scale = np.maximum(
            adjustment.strata.means(np.abs(residual)) / np.abs(residual).mean(), 0.01
        )
        values = values / scale
    ranks = doubled_midranks(values[None], tolerance=rounding)[1][0]
    return normalise(adjustment.remove(scale * special.ndtri((ranks + 1) / (2 * len(y)))))


def _logistic_fit(y: NDArray[np.bool_], adjustment: Adjustment) -> FloatArray:
    """Return the fitted probabilities. A weak ridge keeps separated data finite."""
    strata, design = adjustment.strata, adjustment.basis * np.sqrt(len(y))
    ridge = 0.1
    offsets, slopes = np.zeros(len(strata)), np.zeros(len(design))
    for _ in range(100):
        fitted = special.expit(offsets[strata.codes] + slopes @ design)
        weight, residual = fitted * (1 - fitted), y - fitted
        # Newton's step, with the strata's diagonal block eliminated.
        diagonal, cross = strata.sums(weight) + ridge, strata.sums(design * weight)
        pull = (strata.sums(residual) - ridge * offsets) / diagonal
        hessian = (design * weight) @ design.T - (cross / diagonal) @ cross.T
        gradient = design @ residual - ridge * slopes - cross @ pull
        step = np.linalg.solve(hessian + ridge * np.eye(len(design)), gradient)
        shift = pull - step @ cross / diagonal
        longest = max(np.abs(step).max(), np.abs(shift).max())
        if longest < 1e-10:
            break
        slopes += step / max(1, longest)
        offsets += shift / max(1, longest)
    return fitted
