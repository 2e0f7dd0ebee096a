"""The adaptive tests beside one cumulative sum of squares, and the grids and priors alone."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from harness import Case

from companion.additive import Sobolev, adaptive

SPACE = Sobolev(1)


def squares(x: np.ndarray) -> np.ndarray:
    return np.cumsum(x**2, axis=0)


def tests(rows: int, p: int) -> Iterator[Case]:
    x, size = np.random.default_rng(0).normal(0, 0.1, (rows, p)), f"{rows} x {p:,}"
    signal = x.copy()
    signal[:8, :20] += 0.2
    runs = {
        "adaptive_test": partial(adaptive.adaptive_test, x),
        "adaptive_test, strong signal": partial(adaptive.adaptive_test, signal),
        "sparsity_adaptive_test": partial(adaptive.sparsity_adaptive_test, x, SPACE),
        "smoothness_adaptive_test": partial(adaptive.smoothness_adaptive_test, x),
        "uncentred_test": partial(adaptive.uncentred_test, x, mean=0.1),
    }
    for name, run in runs.items():
        yield Case(name, size, partial(run, n=100), partial(squares, x), "np.cumsum(x**2, axis=0)")
    if p <= 1000:
        joint = partial(adaptive.adaptive_test, x, n=100, calibration="joint", rng=0)
        yield Case("adaptive_test, joint with 999 draws", size, joint)


def theory(digits: int) -> Iterator[Case]:
    p, size = 10**digits, f"p = 1e{digits}"
    sizes = {"p": p, "n": 1e6}
    runs = {
        "adaptation_cost": partial(adaptive.adaptation_cost, SPACE, **sizes),
        "truncation_grid": partial(adaptive.truncation_grid, SPACE, a=3, **sizes),
        "sparsity_grid": partial(adaptive.sparsity_grid, p=p, a=3),
        "least_dense": partial(adaptive.least_dense, p, 3),
        "smoothness_grid": partial(adaptive.smoothness_grid, alpha_min=1, **sizes),
        "sparsity_mixture, critical scale": lambda: adaptive.sparsity_mixture(
            SPACE, **sizes
        ).critical_scale(),
    }
    for rate in (adaptive.adaptive_lower_rate, adaptive.adaptive_upper_rate):
        runs[rate.__name__] = partial(rate, SPACE, s=p // 10, **sizes)
    for name in ("dense_adaptive_rate", "sparse_adaptive_rate", "ingster_lepski_rate"):
        runs[name] = partial(getattr(adaptive, name), 1, s=10, **sizes)
    yield from (Case(name, size, run) for name, run in runs.items())
    for mixture, s in ((adaptive.dense_mixture, 10**5), (adaptive.sparse_mixture, 10)):
        yield Case(
            f"{mixture.__name__}, critical scale",
            f"n = 1e{digits}",
            lambda mixture=mixture, s=s: mixture((1, 2), p=10**6, s=s, n=p).critical_scale(),
        )


def cases() -> Iterator[Case]:
    for rows, p in ((16, 1000), (64, 100_000), (8, 2_000_000)):
        yield from tests(rows, p)
    for digits in (6, 1000):
        yield from theory(digits)
    for p in (10**4, 10**100):
        scans = {
            "sparsity_scan": partial(adaptive.sparsity_scan, SPACE, p=p, n=1e6),
            "smoothness_scan": partial(adaptive.smoothness_scan, p=p, n=1e6, alpha_min=1),
        }
        for name, scan in scans.items():
            yield Case(
                f"{name}, radius",
                f"p = {p:.0e}",
                lambda scan=scan: scan().radius(SPACE, s=9, n=1e6),
            )
