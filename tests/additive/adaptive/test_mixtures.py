import itertools
import math

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from companion.additive import Exponential, FiniteRank, Sobolev, in_parameter_space
from companion.additive.adaptive import (
    Component,
    MixturePrior,
    adaptation_cost,
    adaptive_lower_rate,
    dense_adaptive_rate,
    dense_mixture,
    sparse_adaptive_rate,
    sparse_mixture,
    sparsity_mixture,
)


def test_divergence_matches_a_sum_over_every_draw():
    p, n, shapes = 3, 4.0, [(1, 1, 0.3), (2, 2, 0.2), (3, 3, 0.1)]
    draws, weights = [], []
    for s, d, share in shapes:
        for support in itertools.combinations(range(p), s):
            for signs in itertools.product([-1, 1], repeat=s * d):
                theta = np.zeros((3, p))
                theta[:d, support] = np.reshape(signs, (d, s)) * math.sqrt(1.5 * share / d)
                draws.append(theta.ravel())
                weights.append(1 / 3 / math.comb(p, s) / 2 ** (s * d))
    expected = math.log(weights @ np.exp(n * np.inner(draws, draws)) @ weights)
    parts = [Component(s, d, math.log(share), Sobolev(1)) for s, d, share in shapes]
    assert MixturePrior(p, n, parts).log_second_moment(1.5) == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize(
    "prior",
    [
        sparsity_mixture(Sobolev(1), p=10**6, n=1000),
        sparsity_mixture(Sobolev(2), p=10**40, n=1000),
        dense_mixture((1, 2), p=10**7, s=10**6, n=10**9),
        sparse_mixture((1, 1.01), p=100, s=2, n=10**400),
    ],
)
@pytest.mark.parametrize("scale", [0.01, 1.2])
def test_divergence_matches_the_hypergeometric_function(prior, scale):
    with mpmath.workdps(400):
        sizes = [mpmath.sqrt(mpmath.exp(c.log_share) * scale / c.d) for c in prior.components]
        total = mpmath.mpf(0)
        for (a, x), (b, y) in itertools.product(
            zip(prior.components, sizes, strict=True), repeat=2
        ):
            u = mpmath.cosh(prior.n * x * y) ** min(a.d, b.d) - 1
            term = mpmath.mpf(1)
            for k in range(min(a.s, b.s, 80) + 1):
                total += term
                term *= u * (a.s - k) * (b.s - k) / (prior.p - k) / (k + 1)
        expected = float(mpmath.log(total / len(sizes) ** 2))
    assert prior.log_second_moment(scale) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("strong", [(0, 199), (0, 1, 100), (198, 199), (3, 8)])
def test_strong_components_count_however_many_faint_ones_lie_between(strong):
    shares = np.where(np.isin(np.arange(200), strong), 1.0, 1e-40)
    prior = MixturePrior(1, 1, [Component(1, 1, math.log(x), Sobolev(1)) for x in shares])
    expected = math.log1p((len(strong) / 200) ** 2 * (math.cosh(1) - 1))
    assert prior.log_second_moment(1) == pytest.approx(expected, rel=1e-9)


def test_a_long_mixture_matches_its_poisson_limit():
    p, n = 10**40, 10**600
    prior = dense_mixture((1, 2), p=p, s=10**30, n=n)
    k = np.arange(len(prior.components))
    exponents = math.log(math.log(n * p)) / 2 * 2 ** (-np.abs(k - k[:, None]) / 2)
    assert prior.log_second_moment(1) == pytest.approx(math.log(np.exp(exponents).mean()))


@settings(max_examples=40)
@given(
    st.sampled_from([Sobolev(0.5), Sobolev(2), Exponential(), FiniteRank(6)]),
    st.integers(1, 300),
    st.floats(20, 200),
)
def test_sparsity_mixture_follows_the_proof(spectrum, p, n):
    prior, a = sparsity_mixture(spectrum, p=p, n=n), adaptation_cost(spectrum, p=p, n=n)
    k, first = np.arange(1, 1000), {}
    mu = spectrum.eigenvalues(k)
    for s in range(math.ceil(math.sqrt(p * a)), p + 1):
        nu = k[mu <= np.sqrt(k * math.log1p(p * a / s**2)) / n][0]
        first.setdefault(math.ceil(math.log2(nu)), (s, nu - 1))
    assert [(c.s, c.d) for c in prior.components] == list(first.values())
    assert prior.lies_in_space(1)
    for part, flat in zip(prior.components, prior.priors(prior.largest_scale), strict=True):
        assert in_parameter_space(flat.sample(rng=0), spectrum, s=part.s)


@pytest.mark.parametrize("spectrum", [Sobolev(2), Exponential()])
def test_sparsity_mixture_sits_at_its_rate_at_huge_p(spectrum):
    sizes = {"p": 10**200, "n": 10**4}
    for part in sparsity_mixture(spectrum, **sizes).components:
        rate = adaptive_lower_rate(spectrum, s=part.s, **sizes)
        assert part.log_squared_norm == pytest.approx(rate.log_squared, abs=1e-7)


@pytest.mark.parametrize(
    ("mixture", "rate", "s"),
    [(dense_mixture, dense_adaptive_rate, 10**5), (sparse_mixture, sparse_adaptive_rate, 7)],
)
def test_smoothness_mixtures_sit_at_their_rates(mixture, rate, s):
    sizes = {"p": 10**6, "s": s, "n": 10**500}
    prior = mixture((0.5, 2), **sizes)
    alphas = [part.spectrum.alpha for part in prior.components]
    np.testing.assert_allclose([min(alphas), max(alphas)], [0.5, 2], rtol=0.01)
    expected = [rate(alpha, **sizes).log_squared for alpha in alphas]
    np.testing.assert_allclose([c.log_squared_norm for c in prior.components], expected)
    # The sum of k^(2 alpha) to d is about d^(2 alpha + 1) / (2 alpha + 1).
    assert 1.9 < prior.largest_scale < 2.01
    assert not prior.lies_in_space(2.1)


def test_critical_scale_meets_the_risk_or_the_ellipsoid():
    prior = sparsity_mixture(Sobolev(1), p=10**12, n=1e4)
    chi2 = math.expm1(prior.log_second_moment(prior.critical_scale(0.3)))
    assert 1 - math.sqrt(chi2) / 2 == pytest.approx(0.3, abs=1e-9)
    assert prior.log_second_moment(1e300) > 1e5
    faint = MixturePrior(10**9, 1.0, [Component(1, 1, -1.0, Sobolev(1))])
    assert faint.critical_scale() == pytest.approx(math.e)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: sparsity_mixture(Sobolev(1), p=100, n=0.1), "n is too small"),
        (lambda: sparsity_mixture(Sobolev(1), p=1 << 10**6, n=1e9), "over the limit"),
        (lambda: dense_mixture((2, 1), p=9, s=9, n=1e6), "most of alphas"),
        (lambda: dense_mixture(1, p=9, s=9, n=1e6), "must be a pair"),
        (lambda: sparse_mixture((1, 2), p=9, s=1, n=1), "no power of two"),
        (lambda: sparsity_mixture(Sobolev(1), p=10**400, n=1e5).priors(1), "at most 1e"),
        (lambda: MixturePrior(5, 1.0, []), "components"),
        (lambda: dense_mixture((1, 2), p=9, s=9, n=1e6).log_second_moment(0), "scale must"),
        (lambda: dense_mixture((1, 2), p=9, s=9, n=1e6).critical_scale(1), "risk must"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
