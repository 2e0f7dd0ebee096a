"""Slabs that need quadrature for some or all of their conditional law."""

import math
from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri, wofz

from companion._common.types import FloatArray, IntArray
from companion.posterior.chebyshev import tabulate
from companion.posterior.chunks import chunks
from companion.posterior.quadrature import Density, Frozen, Mesh
from companion.posterior.slabs import LOG_ROOT_2PI, Update, log_null

_BATCH = 512


class QuadratureSlab:
    """Any frozen continuous scipy distribution."""

    def __init__(self, law: Frozen) -> None:
        self._law = law
        self._last: tuple[FloatArray, FloatArray, FloatArray] | None = None

    @cached_property
    def _density(self) -> Density:
        return Density(self._law)

    def _summary(self, x: FloatArray, sigma: FloatArray) -> FloatArray:
        """Return `Mesh.summary`, which is smooth in x / sigma and log sigma."""

        def integrate(z: FloatArray, log_ratio: FloatArray) -> FloatArray:
            s = sigma[0] * np.exp(log_ratio)
            meshes = (Mesh(self._density, z[b] * s[b], s[b]) for b in chunks(z.size, _BATCH))
            return np.hstack([mesh.summary() for mesh in meshes])

        # One pass gives every summary, so the table for the whole data set is kept.
        last = self._last
        if last is not None and np.array_equal(last[0], x) and np.array_equal(last[1], sigma):
            return last[2]
        table = tabulate(integrate, x / sigma, np.log(sigma / sigma[0]))
        if last is None or x.size > last[0].size:
            self._last = x, sigma, table
        return table

    def update(self, x: FloatArray, sigma: FloatArray) -> Update:
        table = self._summary(x, sigma)
        return Update(table[0], sigma * table[2])

    def log_marginal(self, x: FloatArray, sigma: FloatArray) -> FloatArray:
        return self._summary(x, sigma)[1]

    def sd(self, x: FloatArray, sigma: FloatArray) -> FloatArray:
        return np.exp(self._summary(x, sigma)[3])

    def signs(self, x: FloatArray, sigma: FloatArray) -> FloatArray:
        negative = np.clip(self._summary(x, sigma)[4], 0, 1)
        return np.array([negative, 1 - negative])

    def quantile(
        self, x: FloatArray, sigma: FloatArray, index: IntArray, level: FloatArray
    ) -> FloatArray:
        noise = sigma[index]
        if index.size < 2000 or np.ptp(noise) > 0:
            return self._solve(x, sigma, index, level)

        def solve(z: FloatArray, score: FloatArray) -> FloatArray:
            distinct, label = np.unique(z, return_inverse=True)
            common = np.full(distinct.size, noise[0])
            return self._solve(distinct * noise[0], common, label, ndtr(score))[None] / noise[0]

        # With one noise level, central quantiles are smooth in x and the level's normal score.
        result, score = np.empty(index.size), ndtri(level)
        central = np.abs(score) < 3.5
        result[~central] = self._solve(x, sigma, index[~central], level[~central])
        if central.any():
            table = tabulate(solve, x[index[central]] / noise[0], score[central])
            result[central] = np.clip(noise[0] * table[0], self._density.low, self._density.high)
        return result

    def _solve(
        self, x: FloatArray, sigma: FloatArray, index: IntArray, level: FloatArray
    ) -> FloatArray:
        distinct, label = np.unique(index, return_inverse=True)
        order = np.argsort(label)
        first = np.searchsorted(label[order], np.arange(distinct.size + 1))
        result = np.empty(index.size)
        for block in chunks(distinct.size, _BATCH):
            mesh = Mesh(self._density, x[distinct[block]], sigma[distinct[block]])
            rows = order[first[block.start] : first[block.stop]]
            result[rows] = mesh.quantile(label[rows] - block.start, level[rows])
        return result


class CauchySlab(QuadratureSlab):
    """A Cauchy slab. Its marginal is the Voigt profile, the real part of Faddeeva's function."""

    def __init__(self, law: Frozen, loc: float, scale: float) -> None:
        super().__init__(law)
        self._loc, self._scale = loc, scale

    def _voigt(self, x: FloatArray, sigma: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the log marginal density and the conditional mean."""
        log_marginal, mean = np.empty(x.size), np.empty(x.size)
        for block in chunks(x.size):
            s = sigma[block]
            w = wofz((x[block] - self._loc + 1j * self._scale) / (math.sqrt(2) * s))
            log_marginal[block] = np.log(w.real) - np.log(s) - LOG_ROOT_2PI
            mean[block] = self._loc + self._scale * w.imag / w.real
        return log_marginal, mean

    def update(self, x: FloatArray, sigma: FloatArray) -> Update:
        log_marginal, mean = self._voigt(x, sigma)
        return Update(log_marginal - log_null(x, sigma), mean)

    def log_marginal(self, x: FloatArray, sigma: FloatArray) -> FloatArray:
        return self._voigt(x, sigma)[0]
