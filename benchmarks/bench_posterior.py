"""The spike-and-slab posterior, beside the cost of its Bayes factors and the quadratic method.

``python benchmarks/bench_posterior.py [n ...]`` times it beside the R packages instead.
"""

import sys
from collections.abc import Iterator
from functools import partial
from operator import attrgetter, methodcaller

import numpy as np
from harness import Case, duration, seconds
from posterior_peers import CALLS, peer_means
from scipy import special, stats

from companion.posterior import BetaBinomial, ComplexityPrior, sparse_posterior

FLOOR = "log Bayes factors alone"


def data(n, sparsity):
    rng = np.random.default_rng(0)
    return 5 * (rng.permutation(n) < sparsity) + rng.standard_normal(n)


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


def dense(n):
    """Student effects, none of them zero, and unequal standard errors."""
    rng = np.random.default_rng(0)
    sigma = rng.lognormal(0, 0.5, n)
    return rng.normal(rng.standard_t(3, n), sigma), sigma


def cases() -> Iterator[Case]:
    for n in (1000, 10**6):
        x, (y, sigma) = data(n, int(n**0.5)), dense(n)
        yield case("learned, needles", x)
        yield case("learned, dense, unequal sigma", y, sigma=sigma)
        yield case("learned, needles, discoveries", x, methodcaller("discoveries"))
        yield case("learned, needles, to_frame", x, methodcaller("to_frame"))
        yield case("learned, dense, to_frame", y, methodcaller("to_frame"), sigma=sigma)
        yield case("learned, dense, with df", y, sigma=sigma, df=4)
    yield case("learned, needles", data(10**7, 3000))

    def given(name, x, summary=None, **options):
        model = {"dimension_prior": BetaBinomial(x.size), "slab": stats.laplace(scale=2)}
        return case(f"given, {name}", x, summary, **(model | options))

    for n in (500, 10_000):
        x = data(n, int(n**0.5))
        ours = given("Laplace slab", x)
        yield Case(ours.name, ours.size, ours.run, partial(quadratic, x), "quadratic recursion")
    n = 10**6
    x = data(n, 1000)
    yield given("Laplace slab", x)
    yield given("half the means nonzero", data(n, n // 2))
    yield given("to_frame", x, methodcaller("to_frame"))
    yield given("evidence and dimension", x, attrgetter("log_evidence", "dimension_pmf"))
    yield given("10 draws", x, methodcaller("sample", 10, rng=0))
    yield given("complexity prior", x, dimension_prior=ComplexityPrior(n))
    yield given("flat posterior", x, sigma=np.inf, dimension_prior=BetaBinomial(n, b=1))
    yield given("Cauchy slab", x, slab=stats.cauchy())
    yield given("Student slab", x, slab=stats.t(3))
    sigma = np.geomspace(0.5, 2, n)
    yield given("Student slab, unequal sigma", x * sigma, sigma=sigma, slab=stats.t(3))


if __name__ == "__main__":
    for n in [int(float(size)) for size in sys.argv[1:]] or [1000, 10**6]:
        for name, (x, sigma) in {"needles": (data(n, int(n**0.5)), 1), "dense": dense(n)}.items():
            ours = seconds(case(name, x, sigma=sigma).run)
            floor = seconds(partial(log_factors, x))
            print(f"n = {n:,}, {name}: {duration(ours)}, {ours / floor:.1f}x the floor", flush=True)
            for peer in CALLS:
                if peer == "ebnm" and n > 1000 and name == "dense":
                    continue  # Its matrix of likelihoods takes gigabytes.
                copies = np.tile(x, (max(10_000 // n, 1), 1))
                theirs = peer_means(peer, copies, sigma, cached=False)[1]
                print(f"  {peer}: {duration(theirs)}, {theirs / ours:.1f}x ours", flush=True)
