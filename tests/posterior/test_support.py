"""Inclusion, dimension and evidence against enumeration, the quadratic recursion and symmetry."""

from functools import partial

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats

from companion.posterior import BetaBinomial, Binomial, ComplexityPrior, sparse_posterior

laplace_posterior = partial(sparse_posterior, slab=stats.laplace(scale=2))


def log_factors(x):
    sides = [special.log_ndtr(u - 0.5) - stats.norm.logpdf(u - 0.5) for u in (x, -x)]
    return np.logaddexp(*sides) + np.log(0.25)


PRIORS = {
    "flat": lambda k, n: 0.0 * k,
    "halving": lambda k, n: stats.betabinom.logpmf(k, n, 1, n + 1),
    "bimodal": lambda k, n: np.logaddexp(*stats.binom.logpmf(k, n, [[0.02], [0.9]])),
    "point": lambda k, n: np.where(k == n // 3, 0, -np.inf),
    "gaps": lambda k, n: np.where(k % 7 == 1, -0.1 * k, -np.inf),
    "ends": lambda k, n: np.where(k % n == 0, 0, -np.inf),
    "steep": lambda k, n: -1.0 * k**2,
    "ragged": lambda k, n: 30 * np.sin(1.0 * k**2),
}
DATA = {
    "noise": lambda z: z,
    "signal": lambda z: z + 8,
    "sparse": lambda z: z + 4 * (np.arange(z.size) < 20),
    "tied": lambda z: np.full(z.size, 1.9),
    "rounded": lambda z: np.round(2 * z),
    "spread": lambda z: 30 * z,
}


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("data", DATA)
def test_matches_the_quadratic_recursion(oracle, data, prior):
    n = 250
    x = DATA[data](np.random.default_rng(1).normal(size=n))
    table = PRIORS[prior](np.arange(n + 1), n)
    log_odds, pmf = oracle.recursion(log_factors(x), table)
    posterior = laplace_posterior(x, sigma=1, dimension_prior=oracle.prior(table))
    assert_allclose(posterior.log_odds, log_odds, atol=1e-10, rtol=1e-12)
    assert_allclose(posterior.inclusion, special.expit(log_odds), atol=1e-11, rtol=0)
    assert_allclose(posterior.dimension_pmf, pmf, atol=1e-11, rtol=0)


@given(
    st.lists(
        st.floats(-9, 9) | st.sampled_from([0.0, 41.0, 1e3, 1e6, -1e6]), min_size=1, max_size=6
    ),
    st.lists(st.floats(-50, 50) | st.just(-np.inf), min_size=7, max_size=7),
    st.integers(0, 6),
)
def test_matches_enumeration(oracle, x, table, positive):
    table = table[: len(x) + 1]
    table[positive % len(table)] = 0
    exact = oracle.enumeration(x, table)
    posterior = laplace_posterior(x, sigma=1, dimension_prior=oracle.prior(table))
    assert_allclose(posterior.log_odds, exact.log_odds, atol=1e-10, rtol=1e-13)
    assert_allclose(posterior.log_evidence, exact.log_evidence, atol=1e-10, rtol=1e-13)
    pmf = np.bincount([sum(s) for s in exact.supports], list(exact.supports.values()))
    assert_allclose(posterior.dimension_pmf, pmf, atol=1e-12, rtol=0)


@pytest.mark.parametrize("huge", [1e3, 1e6, 1e12, 1e40])
def test_a_huge_value_only_shifts_the_dimension(oracle, huge):
    x = np.array([2.5, -3.0, 3.3, 0.2])
    exact = oracle.enumeration([*x, 30.0, 30.0], np.zeros(7))
    posterior = laplace_posterior([*x, huge, -huge], sigma=1, dimension_prior=stats.randint(0, 7))
    pmf = np.bincount([sum(s) for s in exact.supports], list(exact.supports.values()))
    assert_allclose(posterior.dimension_pmf, pmf, atol=1e-13, rtol=0)
    assert_allclose(posterior.log_odds[:4], exact.log_odds[:4], atol=1e-12)


@pytest.mark.parametrize("value", [0.0, 2.0, 1e6, 1e20])
def test_ties_share_a_fixed_dimension_equally(value):
    posterior = laplace_posterior(
        np.full(5000, value), sigma=1, dimension_prior=stats.randint(7, 8)
    )
    assert_allclose(posterior.inclusion, 7 / 5000, rtol=1e-10)


def test_a_binomial_prior_makes_a_million_coordinates_independent():
    x = 2 * np.random.default_rng(2).normal(size=10**6)
    x[:3] = 1e6, -1e3, 41
    # Binomial itself takes a short cut. This beta law is a point mass, but takes the long way.
    for prior in (Binomial(x.size, 0.2), BetaBinomial(x.size, a=1e30, b=4e30)):
        posterior = laplace_posterior(x, sigma=1, dimension_prior=prior)
        assert_allclose(posterior.log_odds, log_factors(x) + np.log(0.25), atol=1e-10, rtol=1e-13)


def test_a_large_beta_binomial_posterior_is_an_integral_over_the_weight():
    n = 100_000
    x = np.random.default_rng(3).normal(size=n)
    x[:300] += 5
    factor = np.exp(log_factors(x))
    weights = np.linspace(0.001, 0.008, 71)
    heights = np.array([np.log1p(w * (factor - 1)).sum() + n * np.log1p(-w) for w in weights])
    mass = special.softmax(heights)
    assert max(mass[0], mass[-1]) < 1e-14
    exact = sum(m * w * factor / (1 - w + w * factor) for m, w in zip(mass, weights, strict=True))
    posterior = laplace_posterior(x, sigma=1, dimension_prior=BetaBinomial(n))
    assert_allclose(posterior.inclusion, exact, atol=1e-10, rtol=0)
    evidence = special.logsumexp(heights) + np.log(1e-4 * (n + 1)) + stats.norm.logpdf(x).sum()
    assert_allclose(posterior.log_evidence, evidence, rtol=1e-13)


def test_a_posterior_flat_over_every_dimension():
    n = 500_000
    posterior = laplace_posterior(np.zeros(n), sigma=np.inf, dimension_prior=BetaBinomial(n, b=1))
    assert_allclose(posterior.inclusion, 0.5, atol=1e-9, rtol=0)
    assert_allclose(posterior.dimension_pmf, 1 / (n + 1), rtol=1e-7)


def test_distant_crowds_of_values(oracle):
    x = np.repeat([0.1, 2.5, 60.0], 50) + 1e-4 * np.arange(150)
    prior = ComplexityPrior(150)
    log_odds, _ = oracle.recursion(log_factors(x), prior.logpmf(np.arange(151)))
    assert_allclose(laplace_posterior(x, sigma=1, dimension_prior=prior).log_odds, log_odds, 1e-11)


def test_log_odds_stay_exact_where_inclusion_rounds_to_one(oracle):
    posterior = laplace_posterior([41.0], sigma=1, dimension_prior=BetaBinomial(1))
    assert posterior.inclusion[0] == 1
    assert_allclose(posterior.log_odds, float(mp.log(oracle.laplace_factor(41) / 2)), rtol=1e-14)


def test_draws_do_not_depend_on_where_the_windows_end(monkeypatch):
    x = np.random.default_rng(4).normal(size=300) + 1

    def draws():
        posterior = laplace_posterior(x, sigma=1, dimension_prior=BetaBinomial(300, b=1))
        return posterior.sample(200, rng=0) != 0, [p.start for p in posterior._support._pieces]

    wide, starts = draws()
    monkeypatch.setattr("companion.posterior.support._FLOOR", 0.02)
    narrow, other_starts = draws()
    assert starts != other_starts
    assert np.array_equal(wide, narrow)
