"""The mean of y when its covariates add on the logit or the log scale."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from companion._common.types import FloatArray
from companion.methods.additive.adjustment import Adjustment

_RIDGE = 0.1


class Link(NamedTuple):
    """A canonical link: the mean as a function of the index, and its slope given the mean."""

    name: str
    mean: Callable[[FloatArray], FloatArray]
    slope: Callable[[FloatArray], FloatArray]


LOGIT = Link("logit", special.expit, lambda mean: mean * (1 - mean))
LOG = Link("log", np.exp, lambda mean: mean)


def links_for(y: FloatArray) -> list[tuple[Link, FloatArray]]:
    """Return the links that the range of y allows, each with y on the scale that it needs."""
    low, high = y.min(), y.max()
    if ((y == low) | (y == high)).all():
        return [(LOGIT, (y == high).astype(np.float64))]
    if low < 0:
        return []
    return [(LOG, y / high / (y / high).mean())] + [(LOGIT, y)] * bool(high <= 1)


def fitted_index(
    link: Link, y: FloatArray, adjustment: Adjustment, index: FloatArray
) -> FloatArray:
    """Improve an index by quasi-likelihood. A weak ridge keeps separated data finite."""
    strata, design = adjustment.strata, adjustment.basis * np.sqrt(len(y))
    offsets, slopes = strata.sums(index) / strata.sizes, design @ index / len(y)
    for _ in range(100):
        fitted = link.mean(index)
        weight, residual = link.slope(fitted), y - fitted
        # Newton's step, with the strata's diagonal block eliminated.
        weighted = design * weight
        diagonal, cross = strata.sums(weight) + _RIDGE, strata.sums(weighted)
        pull = (strata.sums(residual) - _RIDGE * offsets) / diagonal
        hessian = weighted @ design.T - (cross / diagonal) @ cross.T
        gradient = design @ residual - _RIDGE * slopes - cross @ pull
        step = np.linalg.solve(hessian + _RIDGE * np.eye(len(design)), gradient)
        shift = pull - step @ cross / diagonal
        change = shift[strata.codes] + step @ design
        # Far from the optimum a full step can overshoot, so no mean may rise too fast.
        pace = 3 / max(3, change.max() if link is LOG else np.abs(change).max())
        slopes, offsets, index = slopes + pace * step, offsets + pace * shift, index + pace * change
        if weight @ change**2 < 1e-6 * (residual @ residual):
            break
    return index
