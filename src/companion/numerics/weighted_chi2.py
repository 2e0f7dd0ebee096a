"""The tail of a weighted sum of independent chi-square variables, to relative accuracy.

With K the cumulant generating function of the sum Q,

    P(Q > q) = 1 / (2 pi i) * integral of exp(K(s) - s q) / s ds

along any upward path that crosses the real axis between 0 and the first singularity of K. The path
here crosses at the integrand's saddle point, where its size is that of the answer, so that nothing
cancels. It then bends along a hyperbola, on which the trapezoidal rule converges geometrically.
Nearby values of q share a path, and so share the evaluations of K.

For one threshold the time goes to calls of numpy, not to arithmetic. So the commonest case, with
positive weights and no noncentrality, first tries the integral on fixed nodes, in few calls.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from companion._common.types import FloatArray
from companion._common.validation import finite_array
from companion.numerics.fourier import ComplexArray

_MIN_DF = 0.1
_MAX_TOTAL = 1e18
_NEGLIGIBLE_WEIGHT = 1e-200
_EXTREME = 1e250
_ANGLE = math.pi / 8  # Half of pi / 4, the bend past which a Gaussian integrand stops decaying.
_NODES = 48
_BLOCK = 1 << 13


def _hyperbola(t: ArrayLike, bend: float) -> tuple[ComplexArray, ComplexArray]:
    """Return points of the path, which leaves 0 upwards and bends right or left, and its slopes."""
    across, up = bend * math.sin(_ANGLE), 1j * math.cos(_ANGLE)
    cosh, sinh = np.cosh(t), np.sinh(t)
    return across * (cosh - 1) + up * sinh, across * sinh + up * cosh


def _fixed_rule(start: int, stop: int) -> tuple[ComplexArray, ComplexArray]:
    """Return some points, and rows for the trapezoidal rule, its error and its last term."""
    index, spacing = np.arange(start, stop), 1 / 12
    points, slopes = _hyperbola(spacing * index, 1)
    fine = slopes * np.where(index == 0, 0.5, 1) * spacing / math.pi
    return points, np.array([fine, fine * (-1) ** index, fine * (index == stop - 1)])


# A stretch costs a dozen calls however short it is, so few weights take long stretches.
_LONG_STRETCHES = [_fixed_rule(*ends) for ends in pairwise((0, 50, 80))]
_SHORT_STRETCHES = [_fixed_rule(*ends) for ends in pairwise((0, 26, 38, 50, 80))]


def weighted_chi2_sf(
    q: ArrayLike, weights: ArrayLike, *, df: ArrayLike = 1, noncentrality: ArrayLike = 0
) -> Any:
    """Return P(sum of w_i X_i > q) for independent chi-square variables X_i.

    Parameters
    ----------
    q : array_like
        Thresholds, of any shape. One call with many is far faster than many calls.
    weights : array_like
        The w_i, of either sign. Those below 1e-200 of the largest in size count as zero.
    df, noncentrality : array_like
        One value for all the X_i, or one for each, as in `scipy.stats.ncx2`. Each `df` is at
        least 0.1, and all of both sum to at most 1e18.

    Returns
    -------
    float or ndarray
        The probabilities, in the shape of `q`. The relative error is below 1e-6 at any depth,
        until the degrees of freedom pass 1e15 and rounding `q` moves the answer by as much.

    See Also
    --------
    weighted_chi2_logsf : The logarithm, which does not underflow.

    Examples
    --------
    >>> print(f"{weighted_chi2_sf(500, [1, 0.5, 0.25]):.4e}")
    1.5543e-110
    """
    return np.exp(weighted_chi2_logsf(q, weights, df=df, noncentrality=noncentrality))


def weighted_chi2_logsf(
    q: ArrayLike, weights: ArrayLike, *, df: ArrayLike = 1, noncentrality: ArrayLike = 0
) -> Any:
    """Return the logarithm of `weighted_chi2_sf`, which does not underflow.

    The lower tail P(sum <= q) is the upper tail of the weights ``-w`` at ``-q``.

    Parameters
    ----------
    q, weights, df, noncentrality : array_like
        As in `weighted_chi2_sf`.

    Examples
    --------
    >>> print(f"{weighted_chi2_logsf(5000, 1, df=2):.3f}")
    -2500.000
    """
    if (quick := _one_threshold(q, weights, df, noncentrality)) is not None:
        return np.float64(quick)
    thresholds = finite_array("q", q)
    w = np.atleast_1d(finite_array("weights", weights))
    if w.ndim != 1:
        raise ValueError(f"weights must be 1-D, got shape {w.shape}")
    dof = _per_weight("df", df, w.size, _MIN_DF)
    shift = _per_weight("noncentrality", noncentrality, w.size, 0.0)
    if max(dof.max(), shift.max()) > _MAX_TOTAL or dof.sum() + shift.sum() > _MAX_TOTAL:
        raise ValueError(f"df and noncentrality must sum to at most {_MAX_TOTAL:g}")
    scale = np.abs(w).max()
    if scale == 0:
        return np.where(thresholds < 0, 0.0, -np.inf)[()]
    w = w / scale
    kept = np.abs(w) > _NEGLIGIBLE_WEIGHT
    w, dof, shift = w[kept], dof[kept], shift[kept]

    points = thresholds.ravel()
    result = np.empty(points.size)
    with np.errstate(over="ignore"):
        upper = points / scale >= w @ (dof + shift)
    if upper.any():
        result[upper] = _Sum(w, dof, shift).log_tail(points[upper], scale)
    if not upper.all():
        lower = _Sum(-w, dof, shift).log_tail(-points[~upper], scale)
        result[~upper] = np.log1p(-np.exp(lower))
    return result.reshape(thresholds.shape)[()]


def _one_threshold(q: Any, weights: Any, df: Any, noncentrality: Any) -> float | None:
    """Return the log tail in the commonest case; None in any other, or if the rule falls short.

    With s in units of 1 / (2 max w), the integrand is exp(-x s) / s over prod (1 - s / pole)^half.
    """
    number = (float, int)
    if not (isinstance(q, number) and isinstance(df, number) and isinstance(noncentrality, number)):
        return None
    w = weights
    if type(w) is not np.ndarray or w.dtype != np.float64:
        w = finite_array("weights", w)
    if w.ndim != 1 or noncentrality or not (df >= _MIN_DF and 0 < df * w.size <= 1e4):
        return None
    least, top = w.item(w.argmin()), w.item(w.argmax())
    if not (least >= 0 and 1e-6 * top < q < 1e5 * top < math.inf):
        return None
    poles = top / (w if least > 1e-30 * top else w[w > 1e-30 * top])
    x, half = q / top / 2, df / 2
    halves = np.empty(poles.size)
    halves.fill(half)

    # Find the saddle: match K' and K'' with one pole, mass / (centre - s), and solve a quadratic.
    point, side, curvature = 0.0, 0.0, 0.0
    for _ in range(8):
        rates = np.reciprocal(poles - point)
        slope, curve = float(rates.dot(halves)), half * float(rates.dot(rates))
        if not side:
            side = 1.0 if x >= slope else -1.0
        elif abs(slope - 1 / point - x) < 0.5 * (curvature := math.sqrt(curve + point**-2)):
            break
        mass, centre = slope**2 / curve, point + slope / curve
        linear = (x * centre - mass - 1) / 2
        root = (linear + side * math.sqrt(linear**2 + x * centre)) / x
        point = root if root < 1 else 1 - half / (x + 1 + half)
    else:
        return None

    size = min(3 / curvature, 1.5 * (point * (1 - point) if side > 0 else -point))
    offset = float(np.log(poles).dot(halves))
    peak, area, gap = None, 0.0, 0.0
    for steps, rule in _LONG_STRETCHES if poles.size < 25 else _SHORT_STRETCHES:
        s = point + size * steps
        across, up = poles - s.real[:, None], s.imag[:, None]
        angles = np.arctan2(up, across).dot(halves)
        across *= across
        across += up * up
        logs = 1j * angles - np.log(across, out=across).dot(halves) / 2 - x * s
        if peak is None:
            peak = logs.item(0).real
        total, error, last = rule.dot(np.exp(logs - peak) / s).tolist()
        area, gap = area + side * total.imag, gap + error.imag
        if abs(last) < 1e-10 * area:
            if abs(gap) > 2e-5 * area:  # As in `integrate`, `area` is far better than this gap.
                return None
            log_tail = offset + peak + math.log(size * area)
            return log_tail if side > 0 else math.log1p(-math.exp(log_tail))
    return None


def _per_weight(name: str, values: ArrayLike, size: int, low: float) -> FloatArray:
    array = finite_array(name, values)
    if array.shape not in ((), (1,), (size,)):
        raise ValueError(f"{name} must be one number or one per weight, got shape {array.shape}")
    if array.min() < low:
        raise ValueError(f"{name} must be at least {low:g}, got {array.min():g}")
    return np.full(size, array)


@dataclass(frozen=True)
class _Saddle:
    """The sum tilted at a real point c. Steps from c are in multiples of `unit`."""

    point: float
    unit: float  # Within a factor of 2 of the distance from c to the nearest singularity.
    cumulant: float  # K(c)
    curvature: float  # The square root of the second derivative of K(s) - log s.
    rates: FloatArray  # 1 - 2 w s is proportional to 1 - rate * step.
    df: FloatArray
    noncentrality: FloatArray

    def log_integrand(self, steps: ComplexArray) -> ComplexArray:
        """Return K(s) - K(c) - log(s / c) at s = c + unit * steps."""
        total = -np.log(1 + steps * (self.unit / self.point))
        width = max(1, _BLOCK // steps.size)
        for start in range(0, self.rates.size, width):
            part = slice(start, start + width)
            x = steps.real[:, None] * self.rates[part]
            y = steps.imag[:, None] * self.rates[part]
            excess = x * (x - 2) + y * y  # |1 - z|^2 - 1, free of cancellation at small z
            total.real -= np.log1p(excess) @ self.df[part] / 4
            total.imag += np.arctan2(y, 1 - x) @ self.df[part] / 2
            if (shift := self.noncentrality[part]).any():
                total.real -= ((x + excess) / (1 + excess)) @ shift / 2
                total.imag += (y / (1 + excess)) @ shift / 2
        return total

    def integrate(self, q: FloatArray, bend: float, reach: float) -> FloatArray | None:
        """Return P(Q > q) / exp(K(c) - c q), or None if this bend does not suit.

        The q move away from the saddle's own. The result stops before the first at which more
        cancels than would at `reach` standard deviations in a normal law.
        """
        slopes = q * self.unit
        spacing = 1 / 16
        for _ in range(6):
            path = self._path(slopes[[0, -1]], bend, spacing)
            if path is None:
                return None
            steps, logs = path
            rule = np.full((steps.size, 2), spacing / math.pi * self.unit / self.point)
            rule[0] /= 2
            rule[:, 1] *= 2 * (np.arange(steps.size) % 2 == 0)
            rows = max(1, _BLOCK // steps.size)
            blocks = (slopes[i : i + rows, None] for i in range(0, q.size, rows))
            fine, coarse = np.concatenate(
                [
                    (np.exp(logs.real - a * steps.real) * np.sin(logs.imag - a * steps.imag)) @ rule
                    for a in blocks
                ]
            ).T
            if (cancelled := fine[1:] < fine[0] * math.exp(-(reach**2) / 2 - 1)).any():
                fine, coarse = fine[: cancelled.argmax() + 1], coarse[: cancelled.argmax() + 1]
            # Halving the spacing about squares the error, so `fine` is far better than this gap.
            rounding = 1e-13 * np.abs(slopes).max() / self.curvature
            if (np.abs(fine - coarse) < min(1e-6 + rounding, 1e-2) * fine).all():
                return fine
            spacing /= 2
        return None

    def _path(
        self, slopes: FloatArray, bend: float, spacing: float
    ) -> tuple[ComplexArray, ComplexArray] | None:
        """Follow the hyperbola until the integrand has died; None if it grows instead."""
        size = min(3 / self.curvature, 1.5)
        up = size * math.cos(_ANGLE)
        steps, logs = [], []
        for start in range(0, int(340 / spacing), _NODES):
            t = spacing * np.arange(start, start + _NODES)
            step, slope = (size * part for part in _hyperbola(t, bend))
            log = self.log_integrand(step) + np.log(slope)
            height = log.real - (slopes[:, None] * step.real).min(axis=0) - math.log(up)
            dead = height < t / 20 - 32  # The slowest decays must end before cosh overflows.
            end = int(dead.argmax()) + 1 if dead.any() else _NODES
            if height[:end].max() > 9:
                return None
            steps.append(step[:end])
            logs.append(log[:end])
            if dead.any():
                return np.concatenate(steps), np.concatenate(logs)
        return None


class _Sum:
    """A weighted sum whose largest weight has size 1, and its tail above the mean."""

    def __init__(self, weights: FloatArray, df: FloatArray, noncentrality: FloatArray) -> None:
        self.weights, self.df, self.noncentrality = weights, df, noncentrality
        self.top = max(float(weights.max()), 0.0)
        self.mean = float(weights @ (df + noncentrality))
        self.variance = float(2 * weights**2 @ (df + 2 * noncentrality))
        # One path serves this many standard deviations of q. A factor exp(reach^2 / 2) cancels at
        # the far end, which magnifies rounding errors, and those grow with the degrees of freedom.
        self.reach = 4.0 if df.sum() + noncentrality.sum() < 1e8 else 1.5

    def log_tail(self, thresholds: FloatArray, scale: float) -> FloatArray:
        """Return log P(Q > thresholds / scale), by its asymptote where floats run out."""
        with np.errstate(over="ignore"):
            q = thresholds / scale
            if self.top > 0:
                result = -q / (2 * self.top)
                inside = result > -_EXTREME
            else:
                inside = thresholds < 0
                result = np.full(q.size, -np.inf)
                q = np.minimum(q, -1 / _EXTREME)
        result[inside] = self._log_tail_by_paths(q[inside])
        if self.top == 0:
            # Next to the end of the support the tail is a power of the threshold.
            shortfall = np.log(-thresholds[inside]) - math.log(scale) + math.log(_EXTREME)
            result[inside] += self.df.sum() / 2 * np.minimum(shortfall, 0)
        return result

    def _log_tail_by_paths(self, q: FloatArray) -> FloatArray:
        bend = 1.0 if self.top > 0 else -1.0
        order = np.argsort(bend * q)
        keys = bend * q[order]
        result = np.empty(q.size)
        start = 0
        while start < q.size:
            saddle = self._saddle(bend * float(keys[start]))
            reach = keys[start] + self.reach * saddle.curvature / saddle.unit
            group = bend * keys[start : np.searchsorted(keys, reach, side="right")]
            chernoff = saddle.cumulant - saddle.point * group
            if chernoff[0] < -1e13:
                # Rounding in the exponent now exceeds the error of Laplace's approximation.
                width = saddle.unit / saddle.point / saddle.curvature
                factor: FloatArray | None = np.full(group.size, width / math.sqrt(2 * math.pi))
            else:
                # With weights of both signs, the side on which the integrand decays is not known.
                attempts = ((group, bend), (group, -bend), (group[:1], bend), (group[:1], -bend))
                factors = (saddle.integrate(*attempt, self.reach) for attempt in attempts)
                factor = next((found for found in factors if found is not None), None)
            if factor is None:
                raise ArithmeticError("the inversion integral of the weighted sum did not converge")
            result[order[start : start + factor.size]] = chernoff[: factor.size] + np.log(factor)
            start += factor.size
        return result

    def _saddle(self, q: float) -> _Saddle:
        """Solve K'(c) - 1 / c = q roughly, by Newton's method inside a bracket.

        The unknown is the logit of c over its upper limit, or log c if there is no limit.
        """
        w, excess = self.weights, max(q - self.mean, 0.0)
        guess = (excess + math.hypot(excess, 2 * math.sqrt(self.variance))) / (2 * self.variance)
        position = math.log(guess * (2 * self.top or 1))
        low, high = -700.0, 700.0
        signs = np.array([w > 0, w < 0], dtype=float)
        for _ in range(200):
            if self.top > 0:
                gap = 1 / (1 + math.exp(position))
                point = 1 / (1 + math.exp(-position)) / (2 * self.top)
                bases = np.where(w > 0, (1 - w / self.top) + w / self.top * gap, 1 - 2 * point * w)
            else:
                gap, point = 1.0, math.exp(position)
                bases = 1 - 2 * point * w
            unit = point * gap
            rates = 2 * unit * w / bases
            shift = self.noncentrality / bases
            rise, fall = (signs @ (rates * (self.df + shift) / 2)).tolist()
            rise_slope, fall_slope = (signs @ (rates**2 * (self.df / 2 + shift))).tolist()
            rise, fall = rise + max(-q, 0) * unit, gap - fall + max(q, 0) * unit
            curvature = math.sqrt(rise_slope + fall_slope + gap**2)
            if abs(rise - fall) < 0.2 * curvature + 1e-14 * rise or high - low < 1e-12:
                break
            low, high = (position, high) if rise < fall else (low, position)
            if min(rise, fall) > 0 and (slope := rise_slope / rise + (fall_slope + gap**2) / fall):
                ratio = rise / fall
                position -= (math.log(ratio) if 0 < ratio < math.inf else math.nan) / slope
            if not low < position < high:
                position = (low + high) / 2
        tilts = 2 * point * w
        log_bases = np.where(tilts < 0.5, np.log1p(-np.minimum(tilts, 0.5)), np.log(bases))
        cumulant = float(shift @ tilts - self.df @ log_bases) / 2
        return _Saddle(point, unit, cumulant, curvature, rates, self.df, shift)
