"""The constants of Theorems 2 to 4, as printed."""

import math
from dataclasses import dataclass

from companion._common.validation import count, probability, real
from companion.regression.model import Space


def _bounds(space: Space) -> tuple[float, float, float]:
    return space.eigenvalue_bound, space.noise_bound, space.norm_bound


def _sparsity(space: Space) -> int:
    if space.sparsity is None:
        raise ValueError("the printed constants need a space with a sparsity")
    return space.sparsity


def printed_rho(space: Space, *, zeta: float, kappa: float, exponent: float) -> float:
    """Return rho of (8): Theorem 2 covers shifts up to rho s log(p) / n when s <= p^exponent.

    Parameters
    ----------
    space : Space
        The parameter space.
    zeta, kappa : float
        How the alternative keeps away from the edges; see `Space.alternative`.
    exponent : float
        c, below 1/2.

    Returns
    -------
    float

    Examples
    --------
    >>> space = Space(eigenvalue_bound=2, noise_bound=1, norm_bound=1, sparsity=2)
    >>> round(printed_rho(space, zeta=0.75, kappa=0.5, exponent=0.25), 4)
    0.0012
    """
    space.alternative(0, 0, zeta=zeta, kappa=kappa)  # checks zeta and kappa
    c = real("exponent", exponent, low=0, high=0.5, strict=True)
    M, M1, M2 = _bounds(space)
    room = 1 - zeta**2
    return min(
        4,
        (0.5 - c) / (15 * (M / kappa**2 + 1)),
        2 * (1 / zeta - 1) ** 2 / (M**3 * (2 * M + 1)),
        2 * M * (1 - zeta) ** 2 / (2 * M + 1),
        room * M2 / (8 * zeta * math.sqrt(M)),
        (kappa * room * M2) ** 2 / (64 * zeta**4 * M * M1**2),
        M2 * math.sqrt(room / M) / 2,
        kappa**2 * room * M2**2 / (4 * zeta**2 * M1**2 * M),
    )


def printed_tau(space: Space, *, kappa: float, alpha: float = 0.05) -> float:
    """Return tau: Theorem 3 covers shifts up to tau / sqrt(n) when sigma is at least `kappa`.

    Parameters
    ----------
    space : Space
        The parameter space.
    kappa : float
        The least noise.
    alpha : float, optional
        The level of the test.

    Returns
    -------
    float

    Examples
    --------
    >>> space = Space(eigenvalue_bound=2, noise_bound=1, norm_bound=1, sparsity=2)
    >>> round(printed_tau(space, kappa=0.5), 4)
    0.0177
    """
    kappa = real("kappa", kappa, low=0, high=space.noise_bound)
    return kappa * math.sqrt(math.log1p(probability("alpha", alpha) ** 2) / space.eigenvalue_bound)


@dataclass(frozen=True)
class PrintedTuning:
    """The tuning constants of Section 4, under the paper's names.

    Parameters
    ----------
    tau : float
        The threshold in (13).
    lambda_pi, eta_pi : float
        The lasso's penalty, and the first constraint of (15).
    lambda_omega, eta_omega : float
        The two constraints of (14).
    half_width : float
        c_n of (16).
    least_variance : float
        The third constraint of (15), 1 / (2 M).

    Examples
    --------
    >>> space = Space(eigenvalue_bound=2, noise_bound=1, norm_bound=1, sparsity=2)
    >>> printed_tuning(1000, 2000, space).eta_omega
    1024
    """

    tau: float
    lambda_pi: float
    eta_pi: float
    lambda_omega: float
    eta_omega: float
    half_width: float
    least_variance: float


def printed_tuning(n: int, p: int, space: Space, *, alpha: float = 0.05) -> PrintedTuning:
    """Return the printed tuning constants for n rows and p columns. Both may be huge.

    Parameters
    ----------
    n, p : int
        The shape of X.
    space : Space
        The parameter space, with a sparsity.
    alpha : float, optional
        The level of the test.

    Returns
    -------
    PrintedTuning

    Examples
    --------
    >>> space = Space(eigenvalue_bound=2, noise_bound=1, norm_bound=1, sparsity=2)
    >>> round(printed_tuning(10**12, 10**13, space).half_width, 3)
    0.014
    """
    n, s = count("n", n, low=4, high=1e300), _sparsity(space)
    fold, log_p = n // 4, math.log(count("p", p, low=2))
    confidence = math.log(100 / probability("alpha", alpha))
    M, M1, M2 = _bounds(space)
    unit = math.sqrt(log_p / fold)
    spread = math.sqrt(n * log_p) * math.hypot(M1, M2) / fold
    lambda_pi = 24 * M * unit
    eta_pi = 6408 * unit * M**4 * M2 * s * lambda_pi
    eta_pi += 8 * M**2 * M2 * math.sqrt(M * confidence / fold)
    noise = 10 * math.sqrt(M * (4 * M2**2 * M**3 + M1**2) * confidence / fold)
    bias = s * lambda_pi * (34 * M * (1 + M2) * lambda_pi + 1608 * M**2 * spread)
    return PrintedTuning(
        tau=4 * M * spread,
        lambda_pi=lambda_pi,
        eta_pi=eta_pi,
        lambda_omega=24 * unit * M**3 * M2,
        eta_omega=32 * M**5 * M2**2,
        half_width=2 * M * (noise + bias + 2 * eta_pi),
        least_variance=1 / (2 * M),
    )


def smallest_sizes(space: Space, *, alpha: float = 0.05, p: int | None = None) -> tuple[int, int]:
    """Return the smallest (n, p) that Theorem 4 allows, or the smallest n at a larger `p`.

    Parameters
    ----------
    space : Space
        The parameter space, with a sparsity.
    alpha : float, optional
        The level of the test.
    p : int, optional
        The number of columns.

    Returns
    -------
    n, p : int

    Examples
    --------
    >>> space = Space(eigenvalue_bound=2, noise_bound=1, norm_bound=1, sparsity=2)
    >>> n, p = smallest_sizes(space)
    >>> f"{n:.1e}", p
    ('8.0e+08', 28228)
    """
    alpha, M = probability("alpha", alpha), space.eigenvalue_bound
    load = (1 + 1764 * M**2) * _sparsity(space)
    least = math.ceil(max(2 * load, 360 / alpha))
    p = least if p is None else count("p", p, low=least)
    n = max(
        4 + 784 * math.log(p),
        (5067 + 220 * M**2) * math.log(100 / alpha),
        4 + 4054 * load * (1 + math.log(16 * p)),
    )
    return math.ceil(n), p
