"""The helpers for simulation, on cases with known answers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from companion.methods.posterior.risk import ManyMeans, distance, needles, worst_case
from companion.posterior import ComplexityPrior

LAPLACE = stats.laplace()
MODEL = {"dimension_prior": stats.geom(0.5, loc=-1), "slab": LAPLACE}


def test_distance_takes_no_root():
    assert_allclose(distance(np.array([[0.0, 0, 0], [4, 13, -1]]), needles(3, 2, 4), 0.5), [4, 4])


def test_each_measurement_has_its_own_worst_truth():
    def measure(posterior, truth):
        return truth[0], -truth[0], np.mean((posterior.x - truth) ** 2)

    values = worst_case(measure, [needles(500, 3, a) for a in (2, 7, 1)], repeats=10, rng=0)
    assert_allclose(values[:, :2], [[7, -1]] * 10)
    assert_allclose(values[:, 2].mean(), 1, atol=0.1)


def test_bad_input():
    with pytest.raises(ValueError, match="sparsity"):
        needles(3, 4, 1.0)
    with pytest.raises(ValueError, match="empty"):
        worst_case(lambda posterior, truth: 0, [], repeats=2)


@pytest.mark.parametrize(
    ("prior", "amplitude"),
    [(stats.geom(0.5, loc=-1), 3.5), (ComplexityPrior(8000), 4), (ComplexityPrior(8000), 5.2)],
)
def test_many_means_match_raw_simulation(prior, amplitude):
    rng, model = np.random.default_rng(1), {"dimension_prior": prior, "slab": LAPLACE}

    def measure(posterior, truth):
        estimates = np.array([posterior.sample(rng=rng)[0], posterior.mean, posterior.median])
        return [*distance(estimates, truth, 2), *distance(estimates, truth, 0.5)]

    draws = worst_case(measure, [needles(8000, 800, amplitude)], repeats=30, rng=rng, **model)
    limit = ManyMeans([amplitude, 0], [800, 7200], **model)
    risks = [limit.risk(q, of=of) for q in (2, 0.5) for of in ("draw", "mean", "median")]
    assert_allclose(risks, draws.mean(axis=0), rtol=0.06)


def test_obvious_means_cost_their_noise_their_shift_and_the_posterior_variance():
    limit = ManyMeans([-80, 0], [1e6, 1e6], dimension_prior=stats.geom(1 - 1e-9), slab=LAPLACE)
    assert_allclose(
        [limit.dimension, limit.risk(2), limit.risk(2, of="mean")], [1e6, 3e6, 2e6], 1e-4
    )


def test_a_steep_prior_erases_means_below_its_price():
    model = {"dimension_prior": ComplexityPrior(10**12, a=30, b=3), "slab": LAPLACE}
    price = 30 * np.log(3e6) + np.log(np.e * 1e6)
    weak, strong = (
        ManyMeans([1 + np.sqrt(2 * (price + change)), 0], [1e6, 1e12 - 1e6], **model).dimension
        for change in (-150, 100)
    )
    assert weak < 1e3 and strong > 0.99e6


@pytest.mark.parametrize(
    ("means", "counts", "message"),
    [
        ([1, 0], [5], "for each of the means"),
        ([1, 0], [-1, 50], "for each of the means"),
        ([1e9, 0], [5, 50], "largest mean"),
        ([1, 0], [5, 1e200], "sum of counts"),
    ],
)
def test_many_means_names_bad_input(means, counts, message):
    with pytest.raises(ValueError, match=message):
        ManyMeans(means, counts, **MODEL)


@settings(max_examples=60)
@given(st.floats(0, 60), st.integers(1, 7), st.integers(1, 60), st.floats(1, 5))
def test_many_means_keep_the_signal_or_pay_for_it(amplitude, digits, sparseness, a):
    p, n = 10**digits, 10 ** (digits + sparseness)
    prior = ComplexityPrior(n, a=a)
    limit = ManyMeans([amplitude, 0], [p, float(n - p)], dimension_prior=prior, slab=LAPLACE)
    assert 0 <= limit.dimension < 3 * p
    assert limit.risk(2) >= 0.999 * (p - limit.dimension) * amplitude**2
