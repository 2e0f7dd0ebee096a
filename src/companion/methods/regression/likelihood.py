"""The profile likelihood of the coefficient, when the unselected effects are random.

The pair (z, y) has a noise covariance, whose slope is the coefficient, and a covariance of effects.
Two combinations of the pair make both diagonal. They are independent, with ratios g1 >= g2 of
explained to noise variance, and the noise of z lies at some angle between them. Given the two
ratios and the angle, the rest has a closed form, so the search is over three numbers.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from companion._common.types import FloatArray, IntArray
from companion.methods.regression.errors import Errors, Slope
from companion.methods.regression.least_squares import LinearFit
from companion.methods.regression.spectrum import LARGEST_RATIO, Scatter, Spectrum

_LEAST_DEFAULT_SHARE = 0.8
_GRIDS = ((12, 8, 21), (16, 12, 31))
# The finer grid covers the points of the coarser that come this near to the confidence set.
_MARGIN = 6.0


def _ratio(position: FloatArray) -> FloatArray:
    """Spread a grid over the ratios g: evenly in the standard deviation at first, then faster."""
    return np.expm1(position**2)


def _position(ratio: float) -> float:
    return float(np.sqrt(np.log1p(ratio)))


class Profile(NamedTuple):
    """The lower envelope of the parabolas ``deviance + (beta - centre)^2 / variance``."""

    deviance: FloatArray
    centre: FloatArray
    variance: FloatArray
    df: float

    def best(self) -> Slope:
        """Return the maximum of the likelihood, and its error were the three numbers known.

        The middle of the peak is steadier than the best point of a grid.
        """
        error = float(np.sqrt(self.variance[self.deviance.argmin()]))
        return Slope(sum(self._within(0.25)) / 2, error, self.df)

    def ends(self, alpha: float) -> tuple[float, float]:
        """Return the least and the greatest coefficient that is not rejected."""
        return self._within(special.stdtrit(self.df, alpha / 2) ** 2)

    def _within(self, height: float) -> tuple[float, float]:
        room = height - self.deviance
        inside = room >= 0
        centre, half = self.centre[inside], np.sqrt(self.variance[inside] * room[inside])
        return float((centre - half).min()), float((centre + half).max())

    def tails(self) -> FloatArray:
        """Return the two-sided p-values of the best coefficient <= 0, and of the best >= 0."""
        beyond = np.maximum(self.centre * np.array([[1], [-1]]), 0) ** 2 / self.variance
        return 2 * special.stdtr(self.df, -np.sqrt((self.deviance + beyond).min(axis=1)))


@dataclass(frozen=True)
class Likelihood:
    """The restricted likelihood for one set of controls.

    It sees z and y as orthonormal residuals, so least squares has slope 0 and variance about 1 / m
    there. `reference` carries that back to the real estimate, and its robust error.
    """

    scatter: Scatter
    m: int
    unit: float
    inflation: float
    reference: Slope

    @classmethod
    def of(
        cls, fit: LinearFit, errors: Errors, spectrum: Spectrum, target: int | None, rows: int
    ) -> "Likelihood":
        """Build it around a least-squares `fit` on `rows` effective rows."""
        weight, misfit = np.linalg.norm(fit.weights), np.linalg.norm(fit.residual)
        data = np.column_stack([fit.others(), fit.weights / weight, fit.residual / misfit])
        # The likelihood adjusts for the factors. Left in the residual, they would mask its noise.
        seen = fit
        for factor in spectrum.factors.T:
            seen = seen.adjusted_for(factor, rows)
        robust = seen.slope(errors)
        classical = (seen.weights @ seen.weights) * max(float(seen.residual @ seen.residual), 1e-18)
        inflation = max(robust.error**2 * (rows - 1 - seen.basis.shape[1]) / classical, 1)
        reference = replace(robust, estimate=float(fit.weights @ fit.y))
        m = spectrum.dimension - fit.basis.shape[1] + 1
        return cls(spectrum.scatter(data, target), m, float(weight * misfit), inflation, reference)

    def default_share(self) -> float:
        """Return the share to assume: more than usual if z alone shows a large one."""
        ratios = _ratio(np.linspace(0, _position(LARGEST_RATIO), 40))
        zz, _, _, volume = self.scatter(ratios)
        deviance = self.m * np.log(zz) + volume
        ratio = min(10 * ratios[np.argmax(deviance < deviance.min() + 3.84)], LARGEST_RATIO)
        return max(_LEAST_DEFAULT_SHARE, float(ratio / (1 + ratio)))

    def profile(self, share: float, alpha: float) -> Profile:
        """Search the models in which the unselected columns explain at most `share` of z."""
        df = min(self.reference.df, self.m - 1)
        reach = special.stdtrit(df, alpha / 2) ** 2 + _MARGIN
        limit = share / max(1 - share, 1 / (1 + LARGEST_RATIO))
        box = outer = np.array([[0, _position(LARGEST_RATIO)], [0, _position(limit)], [-1, 1]])
        parts = []
        for sizes in _GRIDS:
            steps = (box[:, 1] - box[:, 0]) / (np.array(sizes) - 1)
            first, second, turn = (box[a, 0] + steps[a] * np.arange(sizes[a]) for a in range(3))
            i, j = np.nonzero(first[:, None] >= second)
            parts.append(self._parabolas(first, second, i, j, turn, limit))
            near = parts[-1][0] < parts[-1][0].min() + reach
            pairs = near.any(axis=1)
            kept = first[i[pairs]], second[j[pairs]], turn[near.any(axis=0)]
            box = np.array([[v.min() - h, v.max() + h] for v, h in zip(kept, steps, strict=True)])
            box = np.clip(box, outer[:, :1], outer[:, 1:])
        deviance, centre, variance = (
            np.concatenate(v, axis=None) for v in zip(*parts, strict=True)
        )
        centre = self.reference.estimate + self.unit * centre
        variance *= self.inflation * self.unit**2
        return Profile(deviance - deviance.min(), centre, variance, df)

    def _parabolas(
        self,
        first: FloatArray,
        second: FloatArray,
        i: IntArray,
        j: IntArray,
        turn: FloatArray,
        limit: float,
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Return deviance, centre and variance, with a row for each pair of ratios (i, j).

        The ratio of z is g1 sin^2 + g2 cos^2, so a `turn` of 1 or -1 is the angle at the `limit`.
        """
        ratios = _ratio(np.concatenate([first, second]))
        values, j = self.scatter(ratios), j + len(first)
        one, two, g1, g2 = values[:, i, None], values[:, j, None], ratios[i, None], ratios[j, None]
        widest = np.sqrt(np.clip((limit - g2) / np.maximum(g1 - g2, 1e-12), 0, 1))
        tangent = turn * (widest / (1 + np.sqrt(1 - widest**2)))  # of half the angle
        scale = 2 / (1 + tangent**2)
        sine, cosine = tangent * scale, scale - 1
        # The quadratic form is A (z / a)^2 + 2 D (z / a)(r / b) + C (r / b)^2, for r = y - beta z
        # and noise levels a and b. C and D are mixtures of the two scatters.
        gap = one - two
        c_zz, c_zy, c_yy = two[:3] + cosine**2 * gap[:3]
        d_zz, d_zy = sine * cosine * gap[:2]
        slope, lean = c_zy / c_zz, d_zz / c_zz
        for_z = one[0] + two[0] - c_zz - lean * d_zz
        for_y = c_yy - slope * c_zy
        levels = np.sqrt(for_y / for_z)
        product = levels * for_z
        form = product + d_zy - slope * d_zz
        shift = levels * lean
        deviance = 2 * self.m * np.log(form) + (one[3] + two[3])
        return deviance, slope + shift, form / self.m * (levels / c_zz + shift**2 / product)
