"""`additive_test` beside its floor: the one matrix product that its permutations need."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from harness import Case

from companion import additive_test

FLOOR = "float32 product, (1000 x n)(n x 16p)"
NOISES = 12


def each(function: Callable[..., object], calls: list[dict]) -> None:
    for options in calls:
        function(**options)


def cases() -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for n, p in [(50, 10), (500, 5000), (100_000, 20)]:
        X, y, size = rng.normal(size=(n, p)), rng.normal(size=n), f"n = {n:,}, p = {p:,}"
        factors = rng.random((1000, n), np.float32), rng.random((n, 16 * p), np.float32)
        floor = partial(np.matmul, *factors)
        for null in ("independence", "no_effect"):
            run = partial(additive_test, X, y + X[:, 0], null=null, rng=0)
            yield Case(f"additive_test, {null}", size, run, floor, FLOOR)
            if p == 5000:
                # Where a run on noise stops is random, so several are timed together.
                noises = [{"y": one, "rng": rng} for one in rng.normal(size=(NOISES, n))]
                runs = partial(each, partial(additive_test, X, null=null), noises)
                floors = partial(each, floor, [{}] * NOISES)
                yield Case(f"additive_test, {null}, {NOISES} noises", size, runs, floors, FLOOR)
        if p == 5000:
            genotypes = rng.integers(3, size=(n, p), dtype=np.int8)
            design = {"covariates": rng.normal(size=(n, 2)), "clusters": np.arange(n) // 4}
            run = partial(additive_test, genotypes, y + genotypes[:, 0], rng=0, **design)
            yield Case("additive_test, genotypes, covariates, clusters", size, run, floor, FLOOR)
