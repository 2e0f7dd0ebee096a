"""Extremal problems: the hardest signal of an alternative, and the best test against it.

Both are a nearest-point problem. For linear tests, minimise |v| over the alternative; for
chi-square tests, minimise |y| with y_i = v_i^2 / sqrt(2). The direction of the minimiser gives the
best weights, and the least shift that they guarantee over the alternative certifies the answer.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import nnls

from companion._common.types import FloatArray
from companion._common.validation import count, finite_array, real
from companion.numerics.logs import log1mexp
from companion.numerics.search import increasing_root
from companion.sequence.norms import exponent, log_norm

_MAX_SIZE = 10**7


@dataclass(frozen=True)
class Extremal:
    """The solution of an extremal problem.

    Attributes
    ----------
    signal : ndarray
        The least favourable signal.
    weights : ndarray
        The best test's weights, scaled so that its statistic has null variance 1.
    distance : float
        The mean u of that statistic at `signal`. No weights achieve more there.
    gap : float
        The duality gap: at every signal of the alternative the mean is at least u - gap.
    """

    signal: FloatArray
    weights: FloatArray
    distance: float
    gap: float


def polytope_extremal(vertices: ArrayLike) -> Extremal:
    """Solve the linear problem on the convex hull of the rows of `vertices`.

    Parameters
    ----------
    vertices : array_like
        One point in each row.

    Examples
    --------
    >>> polytope_extremal([[2, 0], [0, 2]]).signal.round(6)
    array([1., 1.])
    """
    points = finite_array("vertices", vertices, ndim=2)
    scale = float(np.abs(points).max()) or 1.0
    points = points / scale
    # The least |V' m|^2 + (1 - sum m)^2 over m >= 0 is at a multiple of the best mixture.
    system = np.vstack([points.T, np.ones(len(points))])
    mixture = nnls(system, np.r_[np.zeros(points.shape[1]), 1.0])[0]
    nearest = mixture @ points / mixture.sum()
    if (distance := float(np.linalg.norm(nearest))) < 1e-10:
        raise ValueError("the convex hull of the vertices contains 0, so no test can succeed")
    weights = nearest / distance
    gap = max(distance - float((points @ weights).min()), 0.0)
    return Extremal(scale * nearest, weights, scale * distance, scale * gap)


def linear_extremal(
    size: int,
    *,
    separation: float,
    p: float,
    r: float = 0,
    radius: float = math.inf,
    q: float = math.inf,
    s: float = 0,
) -> Extremal:
    """Minimise |v| over v >= 0 with |v|_(r,p) >= separation and |v|_(s,q) <= radius.

    Parameters
    ----------
    size : int
        The number of coordinates, at most 1e7. For an infinite sequence, raise it until the
        distance settles.
    separation, p, r : float
        The lower bound rho and the `power_norm` that it applies to, with p <= 1.
    radius, q, s : float
        The upper bound R, none by default, and its norm, with p <= q <= inf.

    Examples
    --------
    >>> linear_extremal(4, separation=2, p=1).signal.round(6)
    array([0.5, 0.5, 0.5, 0.5])
    """
    p = real("p", p, low=0.05, high=1)
    log_signal, log_distance, gap = _solve(size, 1, separation, p, r, radius, q, s)
    distance = math.exp(log_distance)
    return Extremal(np.exp(log_signal), np.exp(log_signal - log_distance), distance, gap * distance)


def chi_square_extremal(
    size: int,
    *,
    separation: float,
    p: float = 2,
    r: float = 0,
    radius: float = math.inf,
    q: float = 2,
    s: float = 0,
) -> Extremal:
    """Minimise sqrt(sum of v_i^4 / 2) with |v|_(r,p) >= separation and |v|_(s,q) <= radius.

    The least favourable prior gives the entries of the signal independent random signs.

    Parameters
    ----------
    size, separation, p, r, radius, q, s
        As in `linear_extremal`, except that p <= 2.

    Examples
    --------
    >>> round(chi_square_extremal(8, separation=2).distance, 6)
    1.0
    """
    p = real("p", p, low=0.1, high=2)
    log_squares, log_length, gap = _solve(size, 2, separation, p, r, radius, q, s)
    distance = math.exp(log_length) / math.sqrt(2)
    weights = np.exp(log_squares - log_length) / math.sqrt(2)
    return Extremal(np.exp(log_squares / 2), weights, distance, gap * distance)


def _solve(
    size: int, degree: int, separation: float, p: float, r: float, radius: float, q: float, s: float
) -> tuple[FloatArray, float, float]:
    """Return log y, log |y| and the relative duality gap, for y = v^degree."""
    log_i = np.log(np.arange(1, count("size", size, high=_MAX_SIZE) + 1))
    log_separation = degree * math.log(real("separation", separation, low=0, strict=True))
    allowed = degree * math.log(exponent("radius", radius)) - log_separation
    if exponent("q", q) < p:
        raise ValueError(f"q must be at least p, got q={q:g} and p={p:g}")
    r, s = real("r", r, low=-10, high=10), real("s", s, low=-10, high=10)
    problem = NormProblem(degree * r * log_i, p / degree, degree * s * log_i, q / degree)

    price, log_y = 0.0, problem.shape(0)
    if problem.roughness(log_y) > allowed + 1e-13:
        if problem.least_roughness() > allowed - 1e-9:
            raise ValueError("radius is too small for this separation: the alternative is empty")
        # With p = q the shape vanishes altogether at the largest ratio of the two weights.
        top = problem.p * float((problem.lower - problem.upper).max()) if p == q else 700
        ceiling = math.exp(min(top, 700) - 1e-10)
        price = increasing_root(
            lambda c: allowed - problem.roughness(problem.shape(c)),
            min(1e-3, ceiling),
            ceiling=ceiling,
            rtol=1e-14,
            step=10,
        )
        log_y = problem.settle(price, allowed)
        if abs(problem.roughness(log_y) - allowed) > 1e-6:
            raise ValueError("the weights i^r and i^s span too wide a range; lower size, s or q")
    scaled = log_y + log_separation - problem.separation(log_y)
    return scaled, float(log_norm(scaled, 2)), problem.relative_gap(log_y, price, allowed)


@dataclass(frozen=True)
class NormProblem:
    """Least |y| given the l_p norm of exp(lower) y and a bound on the l_q norm of exp(upper) y.

    The problem is convex in y^p. Up to scale its solution satisfies, wherever y > 0,
    y^(2 - p) + price * b * y^(q - p) = a, with a = exp(p lower) and b = exp(q upper).
    """

    lower: FloatArray
    p: float
    upper: FloatArray
    q: float

    def separation(self, log_y: FloatArray) -> float:
        return float(log_norm(self.lower + log_y, self.p))

    def roughness(self, log_y: FloatArray) -> float:
        """The log ratio of the two norms."""
        return float(log_norm(self.upper + log_y, self.q)) - self.separation(log_y)

    def least_roughness(self) -> float:
        """Its infimum, by Hoelder's inequality."""
        conjugate = 1 / (1 / self.p - 1 / self.q) if self.q > self.p else math.inf
        return -float(log_norm(self.lower - self.upper, conjugate))

    def shape(self, price: float) -> FloatArray:
        """Return log y at a price on roughness."""
        p, q = self.p, self.q
        log_a = p * self.lower
        free = log_a / (2 - p)
        if price == 0:
            return free
        if q == math.inf:
            return np.minimum(free, -math.log(price) - self.upper)
        log_cost = math.log(price) + q * self.upper - log_a
        if q == p:
            return free + log1mexp(np.minimum(log_cost, 0)) / (2 - p)
        # Newton's method on a convex increasing function, started to the right of its root.
        log_y = np.minimum(free, -log_cost / (q - p))
        for _ in range(100):
            own, cost = np.exp((2 - p) * (log_y - free)), np.exp(log_cost + (q - p) * log_y)
            step = np.log(own + cost) * (own + cost) / ((2 - p) * own + (q - p) * cost)
            log_y -= step
            if np.abs(step).max() < 1e-9:
                break
        return log_y

    def settle(self, price: float, allowed: float) -> FloatArray:
        """Return log y with the allowed roughness, given its price to within rounding.

        For small p, y^p jumps as a coordinate enters, so this mixes the shapes on either side.
        """
        rough, smooth = self.shape(price * (1 - 1e-11)), self.shape(price * (1 + 1e-11))
        over, under = (math.expm1(self.p * (self.roughness(y) - allowed)) for y in (rough, smooth))
        if not under < 0 < over:
            return self.shape(price)
        over *= math.exp(self.p * (self.separation(rough) - self.separation(smooth)))
        parts = math.log(-under) + self.p * rough, math.log(over) + self.p * smooth
        return (np.logaddexp(*parts) - math.log(over - under)) / self.p

    def relative_gap(self, log_y: FloatArray, price: float, allowed: float) -> float:
        """Bound 1 - (least <y, y'> over the alternative) / |y|^2 by weak duality.

        The Lagrangian is convex in each y'^p, so it lies above its tangent at y; and a minimiser
        has no coordinate that passes either norm's limit by itself.
        """
        p, q = self.p, self.q
        level, log_length = self.separation(log_y), 2 * float(log_norm(log_y, 2))
        slopes = np.expm1((2 - p) * log_y - p * self.lower)
        unused = 0.0
        if price > 0 and q < math.inf:
            growth = (q - p) * log_y if q > p else 0
            slopes += np.exp(
                np.minimum(math.log(price) + q * self.upper - p * self.lower + growth, 9)
            )
            budget = math.exp(math.log(price) + q * (level + allowed) - log_length) / q
            unused = -budget * math.expm1(q * (self.roughness(log_y) - allowed))
        here = np.exp(p * (self.lower + log_y) - log_length)
        most = np.exp(p * (level + np.minimum(0, allowed + self.lower - self.upper)) - log_length)
        return max(0.0, unused + float(np.maximum(slopes * here, slopes * (here - most)).sum()) / p)
