"""`coefficient_interval`, beside doubleml where it is installed."""

import warnings
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec

import numpy as np
import pandas as pd
from harness import Case

from companion import coefficient_interval
from companion.regression import Parameter

NAME = "coefficient_interval"


def sample(n: int, p: int, correlation: float = 0) -> tuple[np.ndarray, np.ndarray]:
    gamma, pi = np.arange(1, p) ** -0.5, 0.5 * (np.arange(p - 1) < 4)
    gamma *= 3 / np.linalg.norm(gamma)
    return Parameter(beta=1, pi=pi, gamma=gamma, correlation=correlation).sample(n, rng=0)


def doubleml(X: np.ndarray, y: np.ndarray, folds: int) -> object:
    """With a fixed penalty: a search for one takes many times longer."""
    from doubleml import DoubleMLData, DoubleMLPLR
    from sklearn.linear_model import Lasso

    unit = np.sqrt(2 * np.log(X.shape[1]) / len(y))
    learners = (Lasso(unit * response.std()) for response in (y, X[:, 0]))
    with warnings.catch_warnings(action="ignore"):
        data = DoubleMLData.from_arrays(X[:, 1:], y, X[:, 0])
        return DoubleMLPLR(data, *learners, n_folds=folds).fit().confint()


def beside_doubleml() -> Iterator[Case]:
    doubleml(*sample(50, 20), 2)  # its imports are not timed
    for n, p in ((200, 500), (1000, 2000)):
        for name, correlation, folds, options in (
            (NAME, 0, 5, {}),
            (NAME, 0, 2, {}),
            (f"{NAME}, AR(.6) columns", 0.6, 5, {}),
            (f"{NAME}, sparsity=4", 0, 2, {"sparsity": 4}),
        ):
            X, y = sample(n, p, correlation)
            run = partial(coefficient_interval, X, y, 0, **options)
            peer = partial(doubleml, X, y, folds)
            yield Case(name, f"{n} x {p}", run, peer, f"doubleml, {folds} folds")


def cases() -> Iterator[Case]:
    if find_spec("doubleml"):
        yield from beside_doubleml()
    for name, p, correlation in (
        (NAME, 10_000, 0),
        (NAME, 100_000, 0),
        (f"{NAME}, AR(.6) columns", 100_000, 0.6),
    ):
        X, y = sample(1000, p, correlation)
        run = partial(coefficient_interval, X, y, 0)
        yield Case(name, f"1000 x {p}", run, partial(np.matmul, X, X.T), "X @ X.T")
    X, y = sample(100_000, 50)
    run, floor = partial(coefficient_interval, X, y, 0), partial(np.linalg.lstsq, X, y)
    yield Case(NAME, "100000 x 50", run, floor, "numpy lstsq")
    rng, panel = np.random.default_rng(0), pd.DataFrame(X[:, :10]).add_prefix("x")
    for name, levels in (("worker", 10_000), ("firm", 300)):
        panel[name] = pd.Categorical(rng.integers(levels, size=len(y)))
    run = partial(coefficient_interval, panel, y, "x0", clusters=panel.worker)
    yield Case(f"{NAME}, 10000 + 300 levels, clustered", "100000 x 12", run)
    X, y = sample(200, 2000)
    run, one = (partial(coefficient_interval, X, y, column) for column in (range(2000), 0))
    yield Case(f"{NAME}, all columns", "200 x 2000", run, one, "one column")
