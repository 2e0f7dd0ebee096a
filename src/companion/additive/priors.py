"""The priors behind the lower bounds: random columns, with random signs."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from companion._common.types import FloatArray, Seed
from companion._common.validation import count, finite_array, real
from companion.additive.bayes import block_bayes_risk, log_sphere_mean
from companion.additive.model import ROUNDING
from companion.additive.rates import check_sizes
from companion.additive.spectra import SpectrumLike, as_spectrum
from companion.additive.taper import BANDS, Taper
from companion.numerics.logs import log_cosh, log_expm1
from companion.numerics.overlap import log_mgf

MOST_COLUMNS = 1e14
"""Past this p, rounding error could show in the Bayes risk."""
MOST_ON_A_SPHERE = 500
"""Past this many coefficients a sphere's Bessel functions underflow, and signs do as well."""


@dataclass(frozen=True, eq=False)
class SparsePrior:
    """A prior on coefficient matrices with `s` active columns out of `p`.

    An active column's coefficients have fixed sizes and independent random signs.

    Parameters
    ----------
    p, s : int
        The numbers of columns and of active columns.
    counts, squares : array_like
        In order from the first coefficient, ``counts[b]`` of them have theta^2 = ``squares[b]``.
    blocks : bool, optional
        By default the active set is uniform, as in the paper. If true, the columns are cut into
        `s` near-equal blocks with one active column in each, whose Bayes risk can be computed.
    spheres : bool, optional
        If true, each band of at most 500 coefficients is uniform on its sphere, and `squares` are
        its mean squares. That hides large coefficients better than signs do.

    Examples
    --------
    >>> prior = SparsePrior(100, 4, counts=[2, 3], squares=[0.02, 0.01], blocks=True)
    >>> print(f"{prior.squared_norm:.2f} {prior.bayes_risk(n=100):.2f}")
    0.28 0.51
    """

    p: int
    s: int
    counts: Any
    squares: Any
    blocks: bool = False
    spheres: bool = False

    def __post_init__(self) -> None:
        p, s = check_sizes(self.p, self.s)
        counts = np.array([count("counts", c) for c in np.ravel(self.counts).tolist()], float)
        squares = finite_array("squares", np.atleast_1d(self.squares), ndim=1)
        if squares.shape != counts.shape or squares.min() < 0:
            raise ValueError("squares must hold one non-negative number for each of the counts")
        if self.spheres and counts.max() > MOST_ON_A_SPHERE:
            raise ValueError(f"counts must be at most {MOST_ON_A_SPHERE} on spheres")
        self.__dict__.update(p=p, s=s, counts=counts, squares=squares)

    @property
    def squared_norm(self) -> float:
        """The squared norm of every draw."""
        return self.s * float(self.counts @ self.squares)

    def ellipsoid_norm(self, spectrum: SpectrumLike) -> float:
        """The sum of theta_k^2 / mu_k in an active column, at its largest.

        Past 1000 coefficients in a band, it is an upper bound from 1000 even steps.
        """
        spectrum, start, total = as_spectrum(spectrum), 0, 0.0
        for size, square in zip(map(int, self.counts), self.squares, strict=True):
            if square:
                steps = 1 if self.spheres else min(size, 1000)
                edges = [start + size * step // steps for step in range(steps + 1)]
                logs = np.array([spectrum.log_eigenvalue(k) for k in edges[1:]])
                widths = np.array([b - a for a, b in zip(edges, edges[1:], strict=False)], float)
                with np.errstate(over="ignore"):
                    total += float(widths @ np.exp(math.log(square) - logs))
            start += size
        return float(total)

    def lies_in(self, spectrum: SpectrumLike) -> bool:
        """Whether every draw is in the parameter space (6)."""
        return self.ellipsoid_norm(spectrum) <= 1 + ROUNDING

    def sample(self, size: int | None = None, *, rng: Seed = None) -> FloatArray:
        """Draws of shape (size, coefficients, p), or one of shape (coefficients, p)."""
        rng, draws = np.random.default_rng(rng), 1 if size is None else count("size", size)
        if draws * self.counts.sum() * self.p > 1e9:
            raise ValueError("size, p and the number of coefficients ask for over 1e9 values")
        if self.blocks:
            edges = np.arange(self.s + 1) * self.p // self.s
            active = rng.integers(edges[:-1], edges[1:], (draws, self.s))
        else:
            active = np.argpartition(rng.random((draws, self.p)), self.s - 1)[:, : self.s]
        sizes = np.sqrt(np.repeat(self.squares, self.counts.astype(int)))
        if self.spheres:
            normal = rng.standard_normal((draws, len(sizes), self.s))
            bands = np.split(normal, np.cumsum(self.counts[:-1]).astype(int), axis=1)
            units = np.hstack([b / np.sqrt((b**2).mean(axis=1, keepdims=True)) for b in bands])
        else:
            units = rng.choice([-1.0, 1.0], (draws, len(sizes), self.s))
        theta = np.zeros((draws, len(sizes), self.p))
        np.put_along_axis(theta, active[:, None, :], sizes[:, None] * units, axis=2)
        return theta[0] if size is None else theta

    def log_second_moment(self, n: float) -> float:
        """log(1 + chi2), for the chi-square divergence of the data's law from the null."""
        energies = real("n", n, low=0, strict=True) * self.squares
        if self.spheres:
            column = float(sum(map(log_sphere_mean, self.counts, self.counts * energies)))
        else:
            column = float(self.counts @ log_cosh(energies))
        if column == 0:
            return 0.0
        log_excess = float(log_expm1(column))
        if not self.blocks:
            return log_mgf(self.p, self.s, log_excess=log_excess)
        width, wider = divmod(self.p, self.s)
        logs = special.softplus([log_excess - math.log(width), log_excess - math.log(width + 1)])
        return float((self.s - wider) * logs[0] + wider * logs[1])

    def bayes_risk(self, n: float) -> float:
        """The least type I plus average type II error of any test, with no simulation.

        The prior must be in blocks, and p at most 1e14. The error is about 1e-3 for risks up
        to 0.9; above that the result can be low by 0.01.
        """
        if not (self.blocks or self.s in (1, self.p)):
            raise ValueError("the Bayes risk needs blocks=True, or s equal to 1 or p")
        count("p", self.p, high=MOST_COLUMNS)
        amplitudes = np.sqrt(real("n", n, low=0, strict=True) * self.squares)
        return block_bayes_risk(self.p, self.s, self.counts, amplitudes, self.spheres)[0]


def flat_prior(*, p: int, s: int, d: int, squared_norm: float, blocks: bool = False) -> SparsePrior:
    """The paper's prior: `squared_norm` shared equally by `d` coefficients of `s` columns.

    Parameters
    ----------
    p, s, d : int
        The numbers of columns, of active columns, and of coefficients that each uses.
    squared_norm : float
        That of every draw.
    blocks : bool, optional
        As in `SparsePrior`.

    Examples
    --------
    >>> flat_prior(p=100, s=2, d=5, squared_norm=0.1).squares
    array([0.01])
    """
    share = real("squared_norm", squared_norm, low=0) / count("s", s) / count("d", d)
    return SparsePrior(p, s, [d], [share], blocks)


def tapered_prior(
    spectrum: SpectrumLike,
    *,
    p: int,
    s: int,
    squared_norm: float,
    bands: int = BANDS,
    bend: float = 0,
) -> SparsePrior:
    """The least favourable prior found: in blocks, with the hardest component in each.

    Parameters
    ----------
    spectrum : Spectrum, array_like or callable
        The components' space.
    p, s : int
        The numbers of columns and of active columns.
    squared_norm : float
        At most `s`. Close to `s` the prior's own can be a little less, because of the bands.
    bands : int, optional
        The most sizes that its coefficients take.
    bend : float, optional
        With w_k the taper, theta_k^2 is proportional to w_k / (1 + bend (1 - w_k)). The default
        has the least fourth moment; about 2 n theta_1^2 hides large coefficients better.

    Examples
    --------
    >>> from companion.additive import Sobolev
    >>> tapered_prior(Sobolev(1), p=100, s=2, squared_norm=0.5).squares.round(3)
    array([0.107, 0.086, 0.052, 0.005])
    """
    p, s = check_sizes(p, s)
    share = real("squared_norm", squared_norm, low=0, strict=True) / s
    if share > 1 + ROUNDING:
        raise ValueError("squared_norm must be at most s: no signal is larger")
    bands, bend = count("bands", bands, high=1000), real("bend", bend, low=0, high=100)
    taper = Taper.matching(as_spectrum(spectrum), share, bands, bend)
    return SparsePrior(p, s, taper.counts, taper.squares(share), blocks=True)
