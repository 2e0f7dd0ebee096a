"""The sequence chapter beside its peers and floors.

The peer of `weighted_chi2_sf` is in R: see study_sequence_davies.py.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from harness import Case
from scipy import special, stats

from companion import sequence as sq
from companion import sequence_test


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for n in (1024, 2**20):
        yield from _on_a_vector(rng.standard_normal(n))
    for n in (20, 200, 2000):
        matrix = 0.7 ** abs(np.subtract.outer(range(n), range(n)))
        x = np.linalg.cholesky(matrix) @ rng.standard_normal(n)
        run = partial(sequence_test, x, sigma=1, correlation=matrix)
        floor = partial(np.linalg.eigvalsh, matrix)
        yield Case("sequence_test, with a matrix", f"n = {n}", run, floor, "floor: eigenvalues")
    for size in (10, 10_000):
        w = 1 / np.arange(1, size + 1)
        q = w.sum() + np.linspace(0, 450, 100)
        yield Case("weighted_chi2_sf", f"{size} weights, 100 q", partial(sq.weighted_chi2_sf, q, w))
    q = np.linspace(1, 500, 10_000)
    yield Case(
        "weighted_chi2_sf",
        "1 noncentral weight, 10000 q",
        partial(sq.weighted_chi2_sf, q, 1, df=5, noncentrality=20),
        partial(stats.ncx2.sf, q, 5, 20),
        "scipy ncx2.sf (one weight only)",
    )
    for n in (100, 1e12):
        yield from _without_data(n)
    for size in (20, 2000):
        laws = rng.dirichlet(np.ones(size), 20)
        label = f"{size} values"
        yield Case("minimax_test", label, partial(sq.minimax_test, laws[:10], laws[10:]))
        yield Case("bayes_test", label, partial(sq.bayes_test, laws[:10], laws[10:]))
        run = partial(sq.neyman_pearson_test, laws[0], laws[1], alpha=0.05)
        yield Case("neyman_pearson_test", label, run)
        for conjugate in (sq.risk_from_type_two, sq.type_two_from_risk):
            yield Case(conjugate.__name__, f"{size} points", partial(conjugate, *laws[:3]))
        vertices = 1 + rng.standard_normal((size, 50))
        yield Case("polytope_extremal", f"{size} x 50", partial(sq.polytope_extremal, vertices))
    for size in (100, 100_000):
        for solve, p in ((sq.linear_extremal, 1), (sq.chi_square_extremal, 2)):
            run = partial(solve, size, separation=1, p=p, radius=size / 10, q=2, s=1)
            yield Case(solve.__name__, f"{size} coordinates", run)


def _on_a_vector(x: np.ndarray) -> Iterator[Case]:
    size = f"n = {x.size}"
    pvalues = partial(special.ndtr, x)
    methods = ("adaptive", "sparse", "smooth", "chi2", "chi_plus", "linear", "supremum")
    for method in (*methods, "chi_p", "higher_criticism"):
        run = partial(sequence_test, x, sigma=1, method=method, p=4 if method == "chi_p" else None)
        yield Case(f"sequence_test, {method}", size, run, pvalues, "floor: n normal p-values")
    uniform = pvalues()
    run, sort = partial(sq.higher_criticism, uniform), partial(np.sort, uniform)
    yield Case("higher_criticism", size, run, sort, "floor: a sort")
    yield Case("higher_criticism_sf", size, partial(sq.higher_criticism_sf, 3.0, x.size))
    for basis in ("fourier", "haar", "histogram"):
        run = partial(sq.to_sequence, x, basis=basis)
        yield Case(f"to_sequence, {basis}", size, run, partial(np.fft.rfft, x), "floor: an FFT")
    for norm in (sq.power_norm, sq.besov_norm, sq.sobolev_norm):
        yield Case(norm.__name__, size, partial(norm, x, p=3))
    for widths in (sq.inner_radii, sq.kolmogorov_diameters):
        yield Case(widths.__name__, size, partial(widths, uniform), sort, "floor: a sort")
    for kind in (sq.TwoPointPrior, sq.ThreePointPrior, sq.OrthogonalPrior):
        run = partial(kind(1, 0.1, repeats=x.size).log_likelihood_ratio, x)
        yield Case(f"{kind.__name__}.log_likelihood_ratio", size, run)


def _without_data(n: float) -> Iterator[Case]:
    size = f"n = {n:g}"
    kinds = (sq.LinearTest, sq.ChiSquareTest, sq.ChiPlusTest, sq.SupremumTest)
    for kind in kinds:
        yield Case(f"{kind.__name__}.power", size, lambda k=kind: k(repeats=n).power(n**-0.25))
    yield Case("ChiPowerTest.power", size, lambda: sq.ChiPowerTest(p=4, repeats=n).power(n**-0.25))
    yield Case("SphericalPrior.bayes_risk", size, sq.SphericalPrior(n, n**0.25).bayes_risk)
    yield Case("OrthogonalPrior.risk_bracket", size, sq.OrthogonalPrior(5, repeats=n).risk_bracket)
