"""Finite-sample limits on any test or interval, from the constructions of Theorems 2 and 3.

Throughout, `shift` is h, the distance from beta to its null value, and `ratio` is
r = sigma_v / sigma.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy import integrate, optimize, special

from companion._common.validation import count, probability, real
from companion.numerics import overlap
from companion.numerics.logs import log_expm1
from companion.numerics.search import increasing_root
from companion.regression.model import Parameter
from companion.regression.noise import mean_square_nodes


def null_point(theta: Parameter, shift: float, support: ArrayLike) -> Parameter:
    """Return the point of Definition 3 that imitates `theta` with beta lower by `shift`.

    It moves the effect `shift` of Z on y into small entries of pi and gamma on the columns
    `support` of W. Z and y keep their variances and covariance, if pi and gamma vanish there.

    Parameters
    ----------
    theta : Parameter
        The point to imitate, with independent columns in W.
    shift : float
        h, the distance from beta to its null value.
    support : array_like of int
        The columns of W that take over the effect.

    Returns
    -------
    Parameter

    Examples
    --------
    >>> null = null_point(Parameter(beta=0.25, gamma=[0, 0], pi=[0, 0]), 0.25, [1])
    >>> null.beta, null.pi
    (0.0, array([0. , 0.5]))
    """
    if theta.correlation or theta.sigma == 0:
        raise ValueError("theta must have independent columns in W, and positive noise")
    h, r = real("shift", shift, low=0, high=1), theta.sigma_v / theta.sigma
    if h == 1 or h * (1 - h) * r**2 > 1:
        raise ValueError(f"shift {h:g} is too large: it leaves no variance for the noise")
    support = np.asarray(support)
    if support.ndim != 1 or support.dtype.kind not in "iu" or not support.size:
        raise ValueError("support must be a non-empty list of positions")
    if support.min() < 0 or support.max() >= theta.p - 1 or len(set(support)) < support.size:
        raise ValueError(f"support must hold distinct positions from 0 to {theta.p - 2}")
    bump = np.zeros(theta.p - 1)
    bump[support] = theta.sigma_v * math.sqrt(h / support.size)
    pi = theta.pi + bump
    return Parameter(
        beta=theta.beta - h,
        gamma=theta.gamma + h * pi + (1 - h) * bump,
        pi=pi,
        sigma=theta.sigma * math.sqrt(1 - h * (1 - h) * r**2),
        sigma_v=theta.sigma_v * math.sqrt(1 - h),
    )


def _log_second_moment(n: int, p: int, s: int, ratio: float) -> Callable[[float], float]:
    """Return log(1 + chi-square) as a function of the shift."""
    n, p = count("n", n, high=1e300), count("p", p, low=2)
    m = count("s", s, low=2, high=min(p, 2 * 10**7)) // 2
    r = real("ratio", ratio, low=0, high=1e100, strict=True)
    log_pmf, share = overlap.log_pmf(p - 1, m)[1:], np.arange(1, m + 1) / m

    def at(h: float) -> float:
        strength = h * (1 + (r * (1 - h)) ** 2)
        if strength >= 1:
            return math.inf
        exponent = -float(n) * np.log1p(-strength * share)
        return float(special.softplus(np.logaddexp.reduce(log_pmf + log_expm1(exponent))))

    return at


def divergence(shift: float, *, n: int, p: int, s: int, ratio: float = 1) -> float:
    """The exact chi-square divergence of the mixture of null points from the alternative.

    The mixture is over all supports of size m = s // 2. By Lemmas 2 and 3 the divergence is
    ``E (1 - K h (1 + r^2 (1 - h)^2) / m)^(-n) - 1``, where K is the overlap of two supports.
    `n` and `p` may be huge; the cost is linear in `s`, which is at most 2e7.

    Parameters
    ----------
    shift : float
        h, the distance from beta to its null value.
    n, p, s : int
        The rows, the columns, and the non-zero entries of the precision row.
    ratio : float, optional
        r = sigma_v / sigma.

    Returns
    -------
    float

    Examples
    --------
    >>> round(divergence(0.02, n=10**4, p=10**8, s=120), 3)
    0.025
    """
    log_moment = _log_second_moment(n, p, s, ratio)(real("shift", shift, low=0, high=1))
    return math.expm1(log_moment) if log_moment < 709 else math.inf


def _power(log_moment: float, alpha: float) -> float:
    """The larger root P of (P - alpha)^2 = chi-square * P (1 - P)."""
    rest, w = math.exp(-log_moment), -math.expm1(-log_moment)
    return min(alpha * rest + (w + math.sqrt(w * w + 4 * w * rest * alpha * (1 - alpha))) / 2, 1)


def power_bound(
    shift: float, *, n: int, p: int, s: int, ratio: float = 1, alpha: float = 0.05
) -> float:
    """The most power that a level-`alpha` test can have at this `shift`.

    It holds at every alternative whose null points lie in the null hypothesis. A test's power P
    differs from its level under the mixture by a covariance, which Cauchy-Schwarz bounds by
    sqrt(chi-square P (1 - P)). That is sharper than the paper's sqrt(chi-square).

    Parameters
    ----------
    shift : float
        h, the distance from beta to its null value.
    n, p, s : int
        The rows, the columns, and the non-zero entries of the precision row.
    ratio : float, optional
        r = sigma_v / sigma.
    alpha : float, optional
        The level of the test.

    Returns
    -------
    float

    Examples
    --------
    >>> round(power_bound(0.02, n=10**4, p=10**8, s=120), 2)
    0.1
    """
    log_moment = _log_second_moment(n, p, s, ratio)(real("shift", shift, low=0, high=1))
    return _power(log_moment, probability("alpha", alpha))


def undetectable_shift(
    power: float, *, n: int, p: int, s: int, ratio: float = 1, alpha: float = 0.05
) -> float:
    """The largest shift, up to 1 / (1 + r^2), at which `power_bound` is at most `power`.

    Parameters
    ----------
    power : float
        The power to stay under, above `alpha`.
    n, p, s : int
        The rows, the columns, and the non-zero entries of the precision row.
    ratio : float, optional
        r = sigma_v / sigma.
    alpha : float, optional
        The level of the test.

    Returns
    -------
    float

    Examples
    --------
    >>> round(undetectable_shift(0.5, n=10**4, p=10**8, s=120), 3)
    0.03
    """
    alpha = probability("alpha", alpha)
    power = real("power", power, low=alpha, high=1, strict=True)
    log_moment = _log_second_moment(n, p, s, ratio)
    return increasing_root(
        lambda h: _power(log_moment(h), alpha) - power,
        s / n / (1 + ratio**2),
        ceiling=1 / (1 + ratio**2),
        rtol=1e-10,
    )


def length_bound(
    *, n: int, p: int, s: int, ratio: float = 1, alpha: float = 0.05, max_shift: float = 1
) -> float:
    """A lower bound on the mean length of any interval that covers whenever the sparsity is `s`.

    The mean length is the integral over h of the chance of covering beta + h. That chance is at
    least 1 - `power_bound`, for h of either sign up to 1 / (1 + r^2). The result is the larger of
    that integral, to about six digits, and `oracle_length`. It holds at every point whose null
    points, for shifts of either sign up to `max_shift`, lie in the space.

    Parameters
    ----------
    n, p, s : int
        The rows, the columns, and the non-zero entries of the precision row.
    ratio : float, optional
        r = sigma_v / sigma.
    alpha : float, optional
        The chance that the interval misses beta.
    max_shift : float, optional
        How far beta may move each way inside the space.

    Returns
    -------
    float

    Examples
    --------
    >>> round(length_bound(n=10**4, p=10**8, s=120), 2)
    0.06
    """
    alpha = probability("alpha", alpha)
    reach = undetectable_shift(1 - 1e-7 * (1 - alpha), n=n, p=p, s=s, ratio=ratio, alpha=alpha)
    reach = min(reach, real("max_shift", max_shift, low=0))
    log_moment = _log_second_moment(n, p, s, ratio)

    # The power can rise like a root at 0, and like a step at `reach`. Logits stretch both ends.
    def covering(logit: float) -> float:
        share = float(special.expit(logit))
        return share * (1 - share) * (1 - _power(log_moment(reach * share), alpha))

    sparse = 2 * reach * float(integrate.quad(covering, -18, 18, epsrel=1e-6)[0])
    return max(sparse, oracle_length(n=n, ratio=ratio, alpha=alpha, max_shift=max_shift))


def oracle_length(*, n: int, ratio: float = 1, alpha: float = 0.05, max_shift: float = 1) -> float:
    """The least mean length, at any one point, of an interval that is told everything but beta.

    It is the integral of 1 - `oracle_power` over shifts of either sign up to `max_shift`, and up
    to 12 standard errors. Below ten rows the second limit makes it only a lower bound.

    Parameters
    ----------
    n : int
        The number of rows.
    ratio : float, optional
        r = sigma_v / sigma.
    alpha : float, optional
        The chance that the interval misses beta.
    max_shift : float, optional
        How far beta may move each way inside the space.

    Returns
    -------
    float

    Examples
    --------
    >>> round(oracle_length(n=10**4), 4)
    0.0333
    """
    error = count("n", n, high=1e300) ** -0.5 / real("ratio", ratio, low=0, strict=True)
    reach = min(12 * error, real("max_shift", max_shift, low=0))
    nodes, weights = special.roots_sh_legendre(20)
    power = [oracle_power(reach * x, n=n, ratio=ratio, alpha=alpha) for x in nodes]
    return float(2 * reach * (1 - weights @ power))


def oracle_power(shift: float, *, n: int, ratio: float = 1, alpha: float = 0.05) -> float:
    """The power of the best test that is told everything but beta, by Neyman and Pearson.

    Here `ratio` is sd(Z) / sigma. Given Z, the log likelihood ratio is normal with variance a^2
    and mean -a^2 / 2 or a^2 / 2, where a = shift * |Z| / sigma. Quadrature averages over |Z|.

    Parameters
    ----------
    shift : float
        h, the distance from beta to its null value.
    n : int
        The number of rows.
    ratio : float, optional
        sd(Z) / sigma.
    alpha : float, optional
        The level of the test.

    Returns
    -------
    float

    Examples
    --------
    >>> round(oracle_power(0.02, n=10**4), 2)
    0.64
    """
    alpha, n = probability("alpha", alpha), count("n", n, high=1e300)
    size = real("shift", shift, low=0) * real("ratio", ratio, low=0) * math.sqrt(n)
    if size < 1e-100:
        return alpha
    squares, weights = mean_square_nodes(n)
    a = min(size, 1e100) * np.sqrt(squares)

    def rejection(cut: float, sign: int) -> float:
        return float(weights @ special.ndtr(sign * a / 2 - cut / a))

    cuts = -a * special.ndtri(alpha) - a**2 / 2  # each has level alpha at its own |Z|
    margin = 1e-6 * (a.max() + np.abs(cuts).max())
    cut = optimize.brentq(
        lambda c: rejection(c, -1) - alpha,
        cuts.min() - margin,
        cuts.max() + margin,
        xtol=1e-9 * margin,
        maxiter=500,
    )
    return float(np.clip(rejection(cut, 1), alpha, 1))
