"""The power of `additive_test` at the 5% level, beside six rivals calibrated by permutation."""

import re

import numpy as np
from scipy import interpolate, special
from study_additive_tables import arguments, print_row, real_tables, stream

from companion import additive_test

N, P, RESAMPLES = 200, 1000, 999
RESPONSES_PER_DESIGN = 50
RIVALS = ["max correlation", "sum of squares", "higher criticism", "HSIC", "dCov", "spline F"]

# Functions of a column's standardised value z, or of its quantile u.
SHAPES = {
    "linear": lambda z, u: z,
    "abs": lambda z, u: np.abs(z),
    "sine": lambda z, u: np.sin(3 * np.pi * u),
    "wiggly": lambda z, u: np.sin(7 * np.pi * u),
    "step": lambda z, u: 1.0 * (u > 0.7),
    "square": lambda z, u: z**2,
    "exp": lambda z, u: np.exp(3 * u),
    "bump": lambda z, u: np.exp(-((u - 0.3) ** 2) / 0.02),
    "cycle": lambda z, u: np.sin(2 * np.pi * u),
}
# Active columns, shape and R^2. The basis and weights were chosen on the first seven only.
SEVEN = [
    (3, "linear", 0.26),
    (3, "abs", 0.33),
    (3, "sine", 0.33),
    (1, "wiggly", 0.20),
    (20, "abs", 0.80),
    (200, "linear", 0.60),
    (200, "abs", 0.80),
]
FRESH = [
    (2, "step", 0.3),
    (1, "bump", 0.15),
    (5, "cycle", 0.45),
    (10, "exp", 0.5),
    (60, "square", 0.8),
]


def standardise(a):
    a = a - a.mean(axis=0)
    return a / np.maximum(a.std(axis=0), 1e-12)


def spline_functions(z):
    """Four orthonormal cubic spline functions of a column, with a knot at its mid-quantile."""
    knots = np.pad(np.quantile(np.unique(z), [0, 0.5, 1]), 3, mode="edge")
    design = interpolate.BSpline.design_matrix(z, knots, 3).toarray()
    left, lengths, _ = np.linalg.svd(design - design.mean(axis=0), full_matrices=False)
    return (left * (lengths > 1e-8))[:, :4]


def centred(kernel):
    kernel = kernel - kernel.mean(axis=0)
    return kernel - kernel.mean(axis=1, keepdims=True)


class Design:
    """A table, with what its signals and the rivals need."""

    def __init__(self, X, quantiles):
        self.X, self.z, self.u = X, standardise(X), quantiles
        self.splines = np.hstack([spline_functions(z) for z in self.z.T]).astype(np.float32)
        self.kernels = np.zeros((2, len(X), len(X)))
        for z in self.z.T.astype(np.float32):
            distance = np.abs(z[:, None] - z)
            self.kernels += [np.exp(-(distance**2)), -distance]
        self.kernels = [centred(kernel) for kernel in self.kernels]

    def response(self, s, shape, r2, rng):
        n, p = self.X.shape
        active = rng.choice(p, min(s, p), replace=False)
        effects = standardise(SHAPES[shape](self.z[:, active], self.u[:, active]))
        signal = standardise(effects @ rng.choice([-1, 1], len(active)))
        return np.sqrt(r2) * signal + np.sqrt(1 - r2) * rng.normal(size=n)

    def rival_statistics(self, responses):
        """The kernel sums are linear in y, which suits these signals best."""
        n, p = self.X.shape
        responses = (standardise(responses.T).T / np.sqrt(n)).astype(np.float32)
        squares = (responses @ self.z.astype(np.float32)) ** 2 / n
        largest = -np.sort(-squares, axis=1)[:, : p // 2].astype(float)
        tails = special.erfc(np.sqrt(-(n - 2.5) * np.log1p(-largest) / 2)).clip(1e-300, 1 - 1e-9)
        criticism = (np.arange(1, p // 2 + 1) / p - tails) / np.sqrt(tails * (1 - tails))
        fits = (responses @ self.splines).reshape(-1, p, 4)
        return np.column_stack(
            [
                squares.max(axis=1),
                squares.sum(axis=1),
                criticism.max(axis=1),
                *(np.vecdot(responses @ kernel, responses) for kernel in self.kernels),
                np.einsum("bjk,bjk->bj", fits, fits).max(axis=1),
            ]
        )

    def rejections(self, y, rng):
        """Whether "independence", the default and each rival reject."""
        result = additive_test(self.X, y, n_resamples=RESAMPLES, rng=rng)
        shuffled = rng.permuted(np.tile(y, (RESAMPLES, 1)), axis=1)
        statistics = self.rival_statistics(np.vstack([y, shuffled]))
        rivals = (statistics >= statistics[0]).mean(axis=0)
        return np.array([result.scheme_pvalues["permutation"], result.pvalue, *rivals]) <= 0.05


def rows(options):
    """Yield each row's name, designs and signal."""
    rng = stream(options.seed, "designs")
    count = -(-options.datasets // RESPONSES_PER_DESIGN)
    groups = {"uniform": [(X, X) for X in rng.random((count, N, P))]}
    for name, X in real_tables(["tissue"], options.tables).items():
        X = X[:N, np.ptp(X[:N], axis=0) > 0]
        below = (X[:, None] > X).mean(axis=1) + (X[:, None] == X).mean(axis=1) / 2
        groups[name] = [(X, below)]
    for group, tables in groups.items():
        designs = []
        for s, shape, r2 in SEVEN + (FRESH if group == "uniform" else []):
            name = f"{group}: {s} {shape}, {r2:.2f}"
            if re.search(options.only, name):
                designs = designs or [Design(*table) for table in tables]
                yield name, designs, (s, shape, r2)


if __name__ == "__main__":
    options = arguments(__doc__, datasets=500)
    print_row("columns: signal, R²", "independence", "default", *RIVALS)
    print_row(*["---"] * (3 + len(RIVALS)))
    for name, designs, signal in rows(options):
        rng, rejections = stream(options.seed, name), []
        for i in range(options.datasets):
            design = designs[i % len(designs)]
            rejections.append(design.rejections(design.response(*signal, rng), rng))
        print_row(name, *np.mean(rejections, axis=0))
