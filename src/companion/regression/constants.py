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
    """Return rho of (8): Theorem 2 covers shifts up to rho s log(p) / n when s <= p^exponent."""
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
    """Return tau: Theorem 3 covers shifts up to tau / sqrt(n) when sigma is at least `kappa`."""
    kappa = real("kappa", kappa, low=0, high=space.noise_bound)
    return kappa * math.sqrt(math.log1p(probability("alpha", alpha) ** 2) / space.eigenvalue_bound)


@dataclass(frozen=True)
class PrintedTuning:
    """The tuning levels of Section 4, under the paper's names.

    Attributes
    ----------
    tau : float
        The threshold in (13).
    lambda_pi, eta_pi : float
        The lasso's penalty, and the first constraint of (15).
    lambda_omega, eta_omega : float
        The two constraints of (14).
    half_width : float
        c_n of (16).
    """

    tau: float
    lambda_pi: float
    eta_pi: float
    lambda_omega: float
    eta_omega: float
    half_width: float


def printed_tuning(n: int, p: int, space: Space, *, alpha: float = 0.05) -> PrintedTuning:
    """Return the printed tuning levels for n rows and p columns. Both may be huge."""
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
    )


def smallest_sizes(space: Space, *, alpha: float = 0.05, p: int | None = None) -> tuple[int, int]:
    """Return the smallest (n, p) that Theorem 4 allows, or the smallest n at a larger `p`."""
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
