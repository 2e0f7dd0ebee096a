"""The priors on dimension against scipy, mpmath and direct maximisation."""

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats

from companion.posterior import (
    BetaBinomial,
    Binomial,
    ComplexityPrior,
    EmpiricalBayes,
    sparse_posterior,
)


@given(st.integers(1, 3000), st.floats(0.01, 100), st.floats(0.01, 1e4), st.floats(1e-9, 0.999))
def test_masses_match_scipy(n, a, b, weight):
    k = np.arange(-1, n + 2)
    assert_allclose(
        BetaBinomial(n, a=a, b=b).logpmf(k), stats.betabinom.logpmf(k, n, a, b), 0, 1e-9
    )
    assert_allclose(Binomial(n, weight).logpmf(k), stats.binom.logpmf(k, n, weight), 1e-13, 1e-9)


def test_the_default_keeps_its_digits_at_a_million():
    n, k = 10**6, [0, 1, 50, 3000]
    with mp.workdps(40):
        exact = [mp.binomial(n, j) * mp.beta(1 + j, 2 * n + 1 - j) * (n + 1) for j in k]
        assert_allclose(BetaBinomial(n).logpmf(k), [float(mp.log(p)) for p in exact], 1e-13, 1e-12)


def test_a_prior_that_underflows_is_refused_only_where_it_matters():
    x = np.full(1000, 9.0)
    with pytest.raises(ValueError, match="underflows next to k = 74"):
        sparse_posterior(x, sigma=1, dimension_prior=stats.planck(1))
    x[20:] = 0
    one, other = (
        sparse_posterior(x, sigma=1, dimension_prior=prior)
        for prior in (stats.planck(1), stats.geom(-np.expm1(-1), loc=-1))
    )
    assert_allclose(one.inclusion, other.inclusion, atol=1e-12)


def test_complexity_prior():
    expected = [-np.inf, 0, -0.5 * np.log(40), -np.log(20), -5 * np.log(4), -np.inf]
    assert_allclose(ComplexityPrior(10, a=0.5, b=4).logpmf([-1, 0, 1, 2, 10, 11]), expected)


def test_empirical_bayes_maximises_the_likelihood():
    x = np.random.default_rng(0).normal(size=2000)
    x[:150] += 3
    null, slab = stats.norm.pdf(x), stats.norm.pdf(x, scale=np.sqrt(5))
    weight = optimize.brentq(
        lambda w: ((slab - null) / (null + w * (slab - null))).sum(), 0.01, 0.9
    )
    fit = sparse_posterior(x, sigma=1, dimension_prior=EmpiricalBayes(), slab=stats.norm(scale=2))
    assert_allclose(fit.dimension_prior.weight, weight, rtol=1e-9)
    assert_allclose(fit.inclusion, weight * slab / (null + weight * (slab - null)), atol=1e-9)


@pytest.mark.parametrize(
    ("x", "sigma", "weight"),
    [([0] * 9, 1, 0.1), ([20] * 9, 1, 0.9), ([3], 1, 0.5), ([0, 0, 0, 2], 0, 0.25)],
)
def test_empirical_bayes_at_the_edges(x, sigma, weight):
    fit = sparse_posterior(x, sigma=sigma, dimension_prior=EmpiricalBayes())
    assert_allclose(fit.dimension_prior.weight, weight)


@pytest.mark.parametrize(
    "build",
    [
        lambda: BetaBinomial(0),
        lambda: BetaBinomial(5, a=0),
        lambda: Binomial(5, 1),
        lambda: ComplexityPrior(5, b=-1),
        lambda: ComplexityPrior(5, b=0),
        lambda: ComplexityPrior(5, a=0),
    ],
)
def test_bad_parameters(build):
    with pytest.raises(ValueError, match="must be"):
        build()
