"""The regression chapter."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from harness import Case

from companion import regression


def point(p: int) -> regression.Parameter:
    gamma = np.arange(1, p) ** -0.5
    pi = 0.5 * (np.arange(p - 1) < 4)
    return regression.Parameter(beta=1, pi=pi, gamma=3 * gamma / np.linalg.norm(gamma))


def cases() -> Iterator[Case]:
    for n, p in ((200, 500), (800, 4000)):
        theta, size = point(p), f"{n} x {p}"
        X, y = theta.sample(n, rng=0)
        normals = partial(np.random.default_rng(0).standard_normal, (n, p))
        yield Case("Parameter.sample", size, partial(theta.sample, n), normals, "normal draws")
        yield Case("four_fold", size, partial(regression.four_fold, X, y))
        yield Case("debiased_lasso", size, partial(regression.debiased_lasso, X, y))
        run = partial(regression.known_precision_estimate, X, y, theta.precision_row())
        yield Case("known_precision_estimate", size, run, partial(np.matmul, y, X), "y @ X")
        yield Case("null_point", f"p = {p}", partial(regression.null_point, theta, 0.1, [5, 6]))
    for n, p, s in ((10**3, 10**4, 20), (10**8, 10**16, 10**4)):
        size = f"n = {n:.0e}, p = {p:.0e}, s = {s}"
        for function, *arguments in (
            (regression.divergence, 0.1 * s / n),
            (regression.power_bound, 0.1 * s / n),
            (regression.undetectable_shift, 0.5),
            (regression.length_bound,),
        ):
            yield Case(function.__name__, size, partial(function, *arguments, n=n, p=p, s=s))
        yield Case("oracle_power", f"n = {n:.0e}", partial(regression.oracle_power, n**-0.5, n=n))
    space = regression.Space(eigenvalue_bound=2, noise_bound=1, norm_bound=1, sparsity=10)
    yield Case(
        "printed constants, all four",
        "any",
        lambda: (
            regression.printed_tuning(*regression.smallest_sizes(space), space),
            regression.printed_rho(space, zeta=0.75, kappa=0.5, exponent=0.25),
            regression.printed_tau(space, kappa=0.5),
        ),
    )
