"""The regression chapter, beside doubleml, hidimstat and econml where they are installed."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np
from harness import Case

from companion import regression


def point(p: int) -> regression.Parameter:
    gamma = np.arange(1, p) ** -0.5
    pi = 0.5 * (np.arange(p - 1) < 4)
    return regression.Parameter(beta=1, pi=pi, gamma=3 * gamma / np.linalg.norm(gamma))


def doubleml(X: np.ndarray, y: np.ndarray) -> object:
    """With a short search for the penalty: LassoCV's defaults take many times longer."""
    from doubleml import DoubleMLData, DoubleMLPLR
    from sklearn.linear_model import LassoCV

    learner = LassoCV(alphas=10, cv=3, eps=0.05)
    data = DoubleMLData.from_arrays(X[:, 1:], y, X[:, 0])
    return DoubleMLPLR(data, learner, learner).fit().confint()


def hidimstat(X: np.ndarray, y: np.ndarray) -> object:
    """It has no way to ask for one column."""
    from hidimstat import DesparsifiedLasso

    return DesparsifiedLasso().fit_importance(X, y)


def econml(X: np.ndarray, y: np.ndarray) -> object:
    """It has no way to ask for one column."""
    from econml.sklearn_extensions.linear_model import DebiasedLasso

    return DebiasedLasso().fit(X, y).coef__interval()


def quietly(peer: Callable, *arguments: np.ndarray) -> object:
    with warnings.catch_warnings(action="ignore"):
        return peer(*arguments)


def intervals() -> Iterator[Case]:
    name = "coefficient_interval"
    for n, p, peer in (
        (200, 500, doubleml),
        (1000, 2000, doubleml),
        (200, 500, hidimstat),
        (100, 120, econml),
    ):
        if find_spec(peer.__name__):
            X, y = point(p).sample(n, rng=0)
            run = partial(regression.coefficient_interval, X, y, 0)
            yield Case(name, f"{n} x {p}", run, partial(quietly, peer, X, y), peer.__name__)
    for n, p in ((200, 500), (1000, 2000), (1000, 100_000)):
        X, y = point(p).sample(n, rng=0)
        run = partial(regression.coefficient_interval, X, y, 0)
        yield Case(name, f"{n} x {p}", run, partial(np.std, X, axis=0), "X.std(axis=0)")
    X, y = point(50).sample(100_000, rng=0)
    run = partial(regression.coefficient_interval, X, y, 0)
    yield Case(name, "100000 x 50", run, partial(np.linalg.lstsq, X, y), "numpy lstsq")
    X, y = point(2000).sample(1000, rng=0)
    yield Case(
        f"{name}, 20 columns",
        "1000 x 2000",
        partial(regression.coefficient_interval, X, y, range(20)),
        lambda: [regression.coefficient_interval(X, y, j) for j in range(20)],
        "20 calls",
    )


def cases() -> Iterator[Case]:
    yield from intervals()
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
