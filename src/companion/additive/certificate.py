"""A bound on a test's type II error that covers every signal in the parameter space.

Shape. A column's weighted energy is its null energy plus an independent compound Poisson sum J,
in which coefficient k makes jumps w_k chi2_2 at rate n theta_k^2 / 2. The rates total
n rho^2 / 2, and the taper gives E J >= x = n (rho^2 - floor). Thinning the jumps until E J = x
only helps the signal to hide. J then lies, in the convex order, between two sums with jumps of
one weight: the first weight, and the mean weight x / (n rho^2) or the last if that is larger.
Splitting a function into a convex and a concave part therefore bounds its mean for every shape.

Sharing. The error is at most a constant times a product over the columns, each factor at most
exp(-psi(x_j)). A line above the graph of x against psi then bounds the sum of the x_j.
"""

import math
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import special

from companion._common.types import FloatArray
from companion.numerics.fourier import gauss_panels

_NODES, _WEIGHTS = gauss_panels(np.array([0.0, 1.0]))
_REACH = 8.5  # standard deviations of sqrt(J / w) on each side
MOST_BUDGET = 25.0
"""Rounding caps psi a little above this, so one column could never spend a larger budget."""
_LADDER = 4.0 ** -np.arange(20)  # the first grid of x, as shares of the largest
_RAISED = 0.001  # The line is raised by this share, so that a finite grid can prove it.


def _jumps(
    shifts: FloatArray, weights: FloatArray | float, kink: float
) -> tuple[FloatArray, FloatArray]:
    """Nodes and masses, a row for each shift, of w chi2_0(shift / w) without its atom at 0.

    A panel ends at `kink`, where the integrand may be singular.
    """
    weights = np.reshape(weights, (-1, 1))
    root = np.sqrt(shifts[:, None] / weights)
    low = -np.minimum(root, _REACH)
    split = np.clip(np.sqrt(kink / weights) - root, low, _REACH)
    panels = [
        (low, (split - low) / 2),
        ((low + split) / 2, (split - low) / 2),
        (split, _REACH - split),
    ]
    gaps = np.hstack([start + width * _NODES for start, width in panels])
    rule = np.hstack([width * _WEIGHTS for _, width in panels])
    density = root * np.exp(-(gaps**2) / 2) * special.i1e(root * (root + gaps))
    return weights * (root + gaps) ** 2, density * rule


@dataclass(frozen=True, eq=False)
class Certificate:
    """The error exceeds its allowance only if the active columns' psi sum to less than `budget`.

    Attributes
    ----------
    weights : ndarray
        The taper's positive weights, largest first.
    hidden, most : float
        The energy that a column can hide, n floor, and its largest x.
    columns : int
        The most columns that are active.
    gains : ndarray
        The share of a column's factor that is lost when i * `step` is added to its null energy.
        It rises from 0 to 1.
    """

    step: float
    weights: FloatArray
    hidden: float
    most: float
    columns: int
    gains: FloatArray
    budget: float

    @cached_property
    def _parts(self) -> tuple[FloatArray, FloatArray]:
        """A grid, and on it the gains' convex part, which goes on as a line past their end."""
        bends = np.maximum(np.diff(self.gains, 2, append=1), 0)
        slopes = np.append(0, np.cumsum(bends))
        return self.step * np.arange(len(self.gains) + 1.0), np.append(0, np.cumsum(slopes))

    def psi(self, shifts: FloatArray) -> FloatArray:
        """A lower bound on -log of the factor of any column with each of these positive x."""
        grid, convex = self._parts

        def bent(jumps: FloatArray, masses: FloatArray) -> FloatArray:
            beyond = np.maximum(jumps - grid[-1], 0) * (convex[-1] - convex[-2]) / self.step
            return ((np.interp(jumps, grid, convex) + beyond) * masses).sum(axis=1)

        law = partial(_jumps, shifts, kink=grid[-2])
        jumps, masses = law(self.weights[0])
        gain = (np.interp(jumps, grid[:-1], self.gains) * masses).sum(axis=1)
        if len(self.weights) > 1:
            mean = np.clip(shifts / (shifts + self.hidden), self.weights[-1], self.weights[0])
            gain -= bent(jumps, masses) - bent(*law(mean))
        return -np.log1p(-np.clip(gain, 0, 1 - 1e-12))

    def total(self, rival: float = math.inf) -> float:
        """A sum of x above which every signal spends the budget; inf once it must pass `rival`.

        It is 0.1% above the best line's. Since the truth rises with x, a cell of the grid takes
        the psi of its left end at the x of its right. Cells are halved until each lies under the
        raised line, so the grid hides no signal.
        """
        new = self.most * _LADDER
        x, psi, mean = np.zeros(1), np.zeros(1), self.budget / self.columns
        while new.size:
            order = np.argsort(x := np.append(x, new))
            x, psi = x[order], np.maximum.accumulate(np.append(psi, self.psi(new))[order])
            # One column past this point spends the whole budget alone.
            within = np.count_nonzero(psi < self.budget)
            x, psi = x[: within + 1], psi[: within + 1]
            if self.columns * _tangent(psi[:within] - mean, x[:within])[0] > rival:
                return math.inf
            ends = np.minimum(x, np.interp(self.budget, psi, x))
            height, slope = _tangent(np.minimum(psi, self.budget) - mean, ends)
            height *= 1 + _RAISED
            loose = x[1:] > height + slope * (psi[:-1] - mean)
            new = (x[:-1] + x[1:])[loose] / 2
        return self.columns * height


def _tangent(offsets: FloatArray, heights: FloatArray) -> tuple[float, float]:
    """The height and slope, at offset 0, of the least concave function above some rising points."""
    left = offsets < 0
    if left.all():
        return float(heights[-1]), 0.0
    i, height = 0, -math.inf
    while True:  # Each end of the chord in turn moves to where it lifts the chord most.
        j = np.argmax((heights[~left] - heights[i]) / (offsets[~left] - offsets[i])) + left.sum()
        slopes = (heights[j] - heights[left]) / (offsets[j] - offsets[left])
        i = int(slopes.argmin())
        if (lifted := heights[j] - slopes[i] * offsets[j]) <= height:
            return float(lifted), float(slopes[i])
        height = lifted
