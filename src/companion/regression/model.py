"""The Gaussian regression model (2), and the paper's parameter spaces."""

import math
from dataclasses import dataclass, replace

import numpy as np

from companion._common.types import FloatArray, Seed
from companion._common.validation import count, finite_array, real

_LARGEST_DENSE = 3000


@dataclass(frozen=True, eq=False, kw_only=True)
class Parameter:
    """A point theta: ``Z = W @ pi + sigma_v * V`` and ``y = beta * Z + W @ gamma + sigma * E``.

    V, E and each column of W are standard normal. X is (Z, W), so it has p = len(pi) + 1 columns.

    Parameters
    ----------
    beta : float
        The coefficient of interest.
    gamma, pi : ndarray, shape (p - 1,)
        The coefficients of W in the regressions of y and of Z.
    sigma, sigma_v : float
        The two noise levels.
    correlation : float
        Columns i and j of W have correlation ``correlation ** abs(i - j)``.

    Examples
    --------
    >>> theta = Parameter(beta=1, gamma=[0.2, 0.2, 0.2], pi=[0.5, 0, 0])
    >>> X, y = theta.sample(10, rng=0)
    >>> X.shape, theta.sparsity
    ((10, 4), 2)
    """

    beta: float
    gamma: FloatArray
    pi: FloatArray
    sigma: float = 1
    sigma_v: float = 1
    correlation: float = 0

    def __post_init__(self) -> None:
        for name in ("gamma", "pi"):
            object.__setattr__(self, name, finite_array(name, getattr(self, name), ndim=1))
        if len(self.gamma) != len(self.pi):
            raise ValueError(f"gamma has {len(self.gamma)} entries but pi has {len(self.pi)}")
        real("beta", self.beta)
        real("sigma", self.sigma, low=0)
        real("sigma_v", self.sigma_v, low=0, strict=True)
        real("correlation", self.correlation, low=-1, high=1, strict=True)

    @property
    def p(self) -> int:
        """The number of columns of X."""
        return len(self.pi) + 1

    @property
    def sparsity(self) -> int:
        """The paper's s: the non-zero entries of the precision row, the diagonal one included."""
        return 1 + int(np.count_nonzero(self.pi))

    @property
    def norm(self) -> float:
        """The Euclidean norm of all the coefficients, (beta, gamma)."""
        return math.hypot(self.beta, float(np.linalg.norm(self.gamma)))

    def precision_row(self) -> FloatArray:
        """Return the first row of the inverse covariance of X."""
        return np.append(1, -self.pi) / self.sigma_v**2

    def factor(self) -> FloatArray:
        """Return the lower-triangular L of (21): a row (W, Z, y) has covariance ``L @ L.T``."""
        k = count("p, for a dense matrix,", self.p, high=_LARGEST_DENSE) - 1
        factor = np.zeros((k + 2, k + 2))
        factor[:k, :k] = self._correlate(np.eye(k)).T
        factor[k] = self.pi @ factor[:k]
        factor[k, k] = self.sigma_v
        factor[k + 1] = self.beta * factor[k] + self.gamma @ factor[:k]
        factor[k + 1, k + 1] = self.sigma
        return factor

    def eigenvalue_range(self) -> tuple[float, float]:
        """Return the smallest and largest eigenvalues of the covariance of X."""
        if self.correlation:
            values = np.linalg.svd(self.factor()[:-1], compute_uv=False) ** 2
            return float(values[-1]), float(values[0])
        # Only the plane of Z and W @ pi differs from the identity, and its eigenvalues bracket 1.
        signal, noise = float(self.pi @ self.pi), self.sigma_v**2
        gap = math.hypot(signal + noise - 1, 2 * math.sqrt(signal))
        largest = (signal + noise + 1 + gap) / 2
        return noise / largest, largest

    def scaled(self, factor: float) -> "Parameter":
        """Return the point whose data are (X, factor * y), as in Theorem 10."""
        factor = real("factor", factor, low=0, strict=True)
        return replace(
            self, beta=factor * self.beta, gamma=factor * self.gamma, sigma=factor * self.sigma
        )

    def _correlate(self, noise: FloatArray) -> FloatArray:
        """Turn independent columns into the autoregressive ones of W, in place."""
        if self.correlation:
            noise[..., 1:] *= math.sqrt(1 - self.correlation**2)
            for j in range(1, noise.shape[-1]):
                noise[..., j] += self.correlation * noise[..., j - 1]
        return noise

    def sample(
        self, n: int, *, size: int | None = None, rng: Seed = None
    ) -> tuple[FloatArray, FloatArray]:
        """Draw a data set.

        Parameters
        ----------
        n : int
            The number of rows.
        size : int, optional
            Draw this many data sets, along a new first axis.
        rng : int or numpy.random.Generator, optional
            The source of randomness.

        Returns
        -------
        X : ndarray, shape (n, p)
            Z is column 0.
        y : ndarray, shape (n,)
        """
        rng = np.random.default_rng(rng)
        rows = (count("n", n),) if size is None else (count("size", size), count("n", n))
        X = rng.standard_normal((*rows, self.p))
        W = self._correlate(X[..., 1:])
        X[..., 0] = W @ self.pi + self.sigma_v * X[..., 0]
        return X, X @ np.append(self.beta, self.gamma) + self.sigma * rng.standard_normal(rows)

    def compressed_sample(
        self, n: int, *, size: int | None = None, rng: Seed = None
    ) -> tuple[FloatArray, FloatArray]:
        """Draw p + 1 rows that stand for n, at a cost that does not depend on n.

        Their means of squares and products have exactly the joint law of those of n rows, by
        Bartlett's decomposition. So does any statistic that uses the rows only through such means.

        Parameters
        ----------
        n : int
            The number of rows that they stand for, above p.
        size : int, optional
            Draw this many data sets, along a new first axis.
        rng : int or numpy.random.Generator, optional
            The source of randomness.

        Returns
        -------
        X : ndarray, shape (p + 1, p)
        y : ndarray, shape (p + 1,)
        """
        rng, k, factor = np.random.default_rng(rng), self.p + 1, self.factor()
        rows = float(count("n", n, low=k, high=1e300))
        shape = (k,) if size is None else (count("size", size), k)
        root = np.triu(rng.standard_normal((*shape, k)))
        root[..., range(k), range(k)] = np.sqrt(rng.chisquare(rows - np.arange(k), shape))
        data = math.sqrt(k / rows) * root @ factor.T
        return np.roll(data[..., :-1], 1, axis=-1), data[..., -1]


@dataclass(frozen=True, kw_only=True)
class Space:
    """A parameter space. Test membership with ``theta in space``.

    With its first three attributes alone it is the large space (4).

    Parameters
    ----------
    eigenvalue_bound : float
        M: the covariance of X has eigenvalues in [1 / M, M].
    noise_bound, norm_bound : float
        M1 and M2: bounds on sigma, and on the norm of (beta, gamma).
    sparsity : int, optional
        s: a bound on the non-zero entries of the precision row.
    independent : bool
        Whether W must have independent columns, as in the small space (7).
    noise_floor : float
        kappa: a lower bound on sigma.
    beta_range : (float, float)
        Bounds on beta.

    Examples
    --------
    >>> space = Space(eigenvalue_bound=2, noise_bound=1, norm_bound=1)
    >>> space.violations(Parameter(beta=2, gamma=[0], pi=[0]))
    ['norm']
    """

    eigenvalue_bound: float
    noise_bound: float
    norm_bound: float
    sparsity: int | None = None
    independent: bool = False
    noise_floor: float = 0
    beta_range: tuple[float, float] = (-math.inf, math.inf)

    def __post_init__(self) -> None:
        real("eigenvalue_bound", self.eigenvalue_bound, low=1, strict=True)
        real("noise_bound", self.noise_bound, low=0, strict=True)
        real("norm_bound", self.norm_bound, low=0, strict=True)
        real("noise_floor", self.noise_floor, low=0, high=self.noise_bound)
        if self.sparsity is not None:
            count("sparsity", self.sparsity)
        if not self.beta_range[0] <= self.beta_range[1]:
            raise ValueError(f"beta_range must be (low, high), got {self.beta_range}")

    def violations(self, theta: Parameter) -> list[str]:
        """Return the names of the conditions that `theta` breaks, beyond rounding error."""

        def within(low: float, value: float, high: float) -> bool:
            slack = 1e-12 * abs(value)
            return low - slack <= value <= high + slack

        bound = self.eigenvalue_bound
        conditions = {
            "eigenvalues": all(within(1 / bound, x, bound) for x in theta.eigenvalue_range()),
            "noise": within(self.noise_floor, theta.sigma, self.noise_bound),
            "norm": within(0, theta.norm, self.norm_bound),
            "sparsity": self.sparsity is None or theta.sparsity <= self.sparsity,
            "independence": not (self.independent and theta.correlation and theta.p > 2),
            "beta": within(self.beta_range[0], theta.beta, self.beta_range[1]),
        }
        return [name for name, holds in conditions.items() if not holds]

    def __contains__(self, theta: Parameter) -> bool:
        return not self.violations(theta)

    def null(self, beta: float) -> "Space":
        """Return the part of this space with the given `beta`."""
        return replace(self, beta_range=(beta, beta))

    def alternative(self, beta: float, shift: float, *, zeta: float, kappa: float) -> "Space":
        """Return Theorem 2's alternative: beta up to `shift` above the null, away from the edges.

        The three bounds shrink by the factor `zeta`, the sparsity halves, and sigma is at least
        `kappa`.
        """
        zeta = real("zeta", zeta, low=1 / self.eigenvalue_bound, high=1, strict=True)
        return Space(
            eigenvalue_bound=zeta * self.eigenvalue_bound,
            noise_bound=zeta * self.noise_bound,
            norm_bound=zeta * self.norm_bound,
            sparsity=None if self.sparsity is None else self.sparsity // 2,
            independent=True,
            noise_floor=real("kappa", kappa, low=0, high=zeta * self.noise_bound, strict=True),
            beta_range=(beta, beta + real("shift", shift, low=0)),
        )
