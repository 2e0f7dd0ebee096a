"""The spike-and-slab posterior, beside the cost of its Bayes factors and the quadratic method."""

from collections.abc import Iterator
from functools import partial
from operator import attrgetter, methodcaller

import numpy as np
from harness import Case
from scipy import special, stats

from companion.methods.posterior.risk import distance, needles, worst_case
from companion.posterior import (
    BetaBinomial,
    ComplexityPrior,
    EmpiricalBayes,
    sparse_posterior,
)

FLOOR = "log Bayes factors alone"


def data(n, sparsity):
    rng = np.random.default_rng(0)
    return rng.permutation(needles(n, sparsity, 5)) + rng.standard_normal(n)


def log_factors(x):
    sides = special.erfcx((0.5 - x) / np.sqrt(2)) + special.erfcx((0.5 + x) / np.sqrt(2))
    return np.log(sides * np.sqrt(np.pi / 32))


def quadratic(x):
    """Inclusion by the forward-backward recursion, as other exact software computes it."""
    n, factors = x.size, log_factors(x)
    k = np.arange(n + 1)
    future = [special.betaln(k + 1, 2 * n + 1 - k)]
    for factor in factors[::-1]:
        future.append(np.logaddexp(future[-1][:-1], factor + future[-1][1:]))
    total, past, inclusion = future.pop()[0], np.zeros(1), []
    for factor in factors:
        inclusion.append(np.exp(past + factor + future.pop()[1:] - total).sum())
        past = np.logaddexp(np.append(past, -np.inf), np.append(-np.inf, past + factor))
    return inclusion


def case(name, x, summary=None, **options):
    """A fresh fit and one summary: by default the mean, which needs the inclusion too."""
    summary = summary or attrgetter("mean")

    def run():
        return summary(sparse_posterior(x, **({"sigma": 1} | options)))

    return Case(f"sparse_posterior: {name}", f"n = {x.size:,}", run, partial(log_factors, x), FLOOR)


def cases() -> Iterator[Case]:
    for n in (500, 10_000):
        x = data(n, int(n**0.5))
        ours = case("inclusion and mean", x)
        yield Case(ours.name, ours.size, ours.run, partial(quadratic, x), "quadratic recursion")
    yield case("to_frame", data(500, 22), methodcaller("to_frame"))
    yield case("1,000 draws", data(500, 22), methodcaller("sample", 1000, rng=0))
    yield case("Student slab", data(500, 22), slab=stats.t(3))

    n = 10**6
    x = data(n, 1000)
    yield case("inclusion and mean", x)
    yield case("inclusion and mean", data(10 * n, 3000))
    yield case("half the means nonzero", data(n, n // 2))
    yield case("median", x, attrgetter("median"))
    yield case("discoveries", x, methodcaller("discoveries"))
    yield case("to_frame, with sd, lfsr and intervals", x, methodcaller("to_frame"))
    yield case("evidence and dimension", x, attrgetter("log_evidence", "dimension_pmf"))
    yield case("10 draws", x, methodcaller("sample", 10, rng=0))
    yield case("complexity prior", x, dimension_prior=ComplexityPrior(n))
    yield case("empirical Bayes", x, dimension_prior=EmpiricalBayes())
    yield case("flat posterior", x, sigma=np.inf, dimension_prior=BetaBinomial(n, b=1))
    yield case("normal slab", x, slab=stats.norm(scale=3))
    yield case("Cauchy slab", x, slab=stats.cauchy())
    yield case("Student slab", x, slab=stats.t(3))
    sigma = np.geomspace(0.5, 2, n)
    yield case("Student slab, unequal sigma", x * sigma, sigma=sigma, slab=stats.t(3))

    def risk():
        def loss(posterior, truth):
            return distance(posterior.mean, truth, 2)

        return worst_case(loss, [needles(500, 25, 4)], repeats=100, rng=0)

    yield Case("posterior.risk.worst_case", "100 data sets, n = 500", risk)
