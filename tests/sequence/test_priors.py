import math

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from companion.sequence import OrthogonalPrior, SphericalPrior, ThreePointPrior, TwoPointPrior

PRIORS = [
    TwoPointPrior([0.5, -1], [1, 0.3], repeats=[1, 2]),
    ThreePointPrior([0.7, 1.1], [1, 0.4], repeats=[2, 1]),
    ThreePointPrior(0.8, repeats=3),
    SphericalPrior(3, 1.2),
    OrthogonalPrior([1.3, 0.6], [2, 1], repeats=[1, 2]),
]


@pytest.mark.parametrize("prior", PRIORS, ids=lambda prior: type(prior).__name__)
def test_ratio_and_divergence_match_quadrature_and_draws(prior):
    nodes, weights = special.roots_hermitenorm(30)
    grid = np.stack(np.meshgrid(nodes, nodes, nodes), axis=-1).reshape(-1, 3)
    mass = np.einsum("i,j,k", weights, weights, weights).ravel() / (2 * np.pi) ** 1.5
    ratio = np.exp(prior.log_likelihood_ratio(grid))
    assert (mass @ ratio, mass @ ratio**2) == pytest.approx((1, 1 + prior.divergence), rel=1e-8)
    v, x = prior.sample(200_000, rng=0), np.array([0.9, -1.4, 0.5])
    average = np.exp(v @ x - (v**2).sum(axis=1) / 2).mean()
    assert np.exp(prior.log_likelihood_ratio(x)) == pytest.approx(average, rel=0.01)


@settings(max_examples=60)
@given(st.integers(0, 12), st.floats(-4, 0.85))
def test_sphere_matches_the_hypergeometric_function(digits, log_scale):
    n = 10**digits
    radius = min(10**log_scale * n**0.25, 1e4)
    expected = mp.log(mp.hyp0f1(mp.mpf(n) / 2, mp.mpf(radius) ** 4 / 4, maxterms=10**6))
    if expected < 700:
        found = math.log1p(SphericalPrior(n, radius).divergence)
        assert found == pytest.approx(float(expected), rel=1e-7, abs=1e-15)
    else:
        assert SphericalPrior(n, radius).divergence > 1e300


def test_bayes_risks_match_simulation():
    noise = np.random.default_rng(0).standard_normal((50_000, 20))
    sphere, spikes = SphericalPrior(20, 3), OrthogonalPrior(2.5, repeats=20)
    risks = [np.exp(np.minimum(p.log_likelihood_ratio(noise), 0)).mean() for p in (sphere, spikes)]
    assert sphere.bayes_risk() == pytest.approx(risks[0], abs=0.007)
    low, high = spikes.risk_bracket()
    assert 0.5 * risks[1] < low < risks[1] < high < 1.2 * risks[1]


def test_extreme_priors():
    assert ThreePointPrior(1e-20, repeats=2e80).norm == pytest.approx(1)
    assert TwoPointPrior(30, math.exp(-450)).divergence == pytest.approx(1)
    assert ThreePointPrior([1e3, 0], [1, 0]).divergence == math.inf
    assert OrthogonalPrior(50, repeats=1e300).risk_bracket()[1] < 1e-10
    assert SphericalPrior(5, 0).bayes_risk() == pytest.approx(1)
    with pytest.raises(ValueError, match="chance"):
        TwoPointPrior(1, 1.5)


def test_a_faint_spikes_upper_bound_is_the_best_supremum_test():
    cuts = np.linspace(-3, 5, 100_001)
    risks = 1 - special.ndtr(cuts) ** 4 * (special.ndtr(cuts) - special.ndtr(cuts - 0.02))
    assert OrthogonalPrior(0.02, repeats=5).risk_bracket()[1] == pytest.approx(
        risks.min(), abs=1e-8
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: OrthogonalPrior(1, [1, 0]), "odds must be above 0"),
        (lambda: OrthogonalPrior(0), "amplitude between"),
        (lambda: SphericalPrior(1, 1e4).log_likelihood_ratio([1e6]), "below 1e9"),
        (lambda: TwoPointPrior(1, repeats=1e9).sample(1), "cannot hold"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(("n", "length"), [(2, 30), (10, 500), (1000, 3000), (10**5, 10**4)])
def test_a_spheres_likelihood_ratio_holds_where_its_series_is_long(n, length):
    expected = mp.log(mp.hyp0f1(mp.mpf(n) / 2, (3 * length) ** 2 / 4, maxterms=10**6)) - 4.5
    found = SphericalPrior(n, 3).log_likelihood_ratio(length * (np.arange(n) == 0))
    assert found == pytest.approx(float(expected), rel=1e-11)
