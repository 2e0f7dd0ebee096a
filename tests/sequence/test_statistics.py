import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats

from companion.sequence import ChiPlusTest, ChiPowerTest, ChiSquareTest, LinearTest, SupremumTest
from companion.sequence.power_sums import power_sum_logsf

WEIGHTS, REPEATS, SIGNAL = [1, 0.4, 0], [2, 5, 1], np.array([1.5, -0.4, 9])
TESTS = [kind(WEIGHTS, repeats=REPEATS) for kind in (LinearTest, ChiSquareTest, ChiPlusTest)]
TESTS += [ChiPowerTest(WEIGHTS, p=p, repeats=REPEATS) for p in (0.5, 1, 4)]
TESTS += [SupremumTest(WEIGHTS, repeats=REPEATS)]


@pytest.mark.parametrize("test", TESTS, ids=lambda test: type(test).__name__)
def test_size_and_power_match_simulation(test):
    noise = np.random.default_rng(0).standard_normal((100_000, 8))
    null, threshold = test.statistic(noise), test.critical_value(0.05)
    assert (null > threshold).mean() == pytest.approx(0.05, abs=0.003)
    power = (test.statistic(noise + np.repeat(SIGNAL, REPEATS)) > threshold).mean()
    assert test.power(SIGNAL) == pytest.approx(power, abs=0.007)
    if not isinstance(test, SupremumTest):
        assert (null.mean(), null.std()) == pytest.approx((0, 1), abs=0.03)


def test_detectable_multiple_has_closed_forms():
    expected = (stats.norm.isf(0.05) + stats.norm.ppf(0.8)) / 3
    assert LinearTest(repeats=9).detectable_multiple(1) == pytest.approx(expected, rel=1e-5)
    assert LinearTest(repeats=9).detectable_multiple(-1) == math.inf
    energy = 50 * ChiSquareTest(repeats=50).detectable_multiple(1) ** 2
    assert stats.ncx2.sf(stats.chi2.isf(0.05, 50), 50, energy) == pytest.approx(0.8, abs=1e-5)


@pytest.mark.parametrize("n", [1, 2, 7, 1e4, 1e8])
@pytest.mark.parametrize("level", [0.99, 0.05, 1e-8, 1e-100])
def test_power_sum_of_squares_is_chi_square(n, level):
    found = power_sum_logsf(stats.chi2.isf(level, n), 2, np.ones(1), np.zeros(1), np.array([n]))
    assert found == pytest.approx(math.log(level), abs=1e-6)


@pytest.mark.parametrize("p", [0.5, 1, 3, 8])
@pytest.mark.parametrize("radius", [0.3, 2, 6, 15])
def test_two_term_power_sum_matches_quadrature(p, radius):
    q, mean = radius**p, 0.7

    def integrand(x):
        rest = (max(q - x**p, 0) / 0.8) ** (1 / p)
        return 2 * stats.norm.pdf(x) * (special.ndtr(mean - rest) + special.ndtr(-mean - rest))

    inner = integrate.quad(integrand, 0, radius, epsabs=0, epsrel=1e-8, limit=200)[0]
    found = power_sum_logsf(q, p, np.array([1, 0.8]), np.array([0, mean]), np.ones(2))
    assert found == pytest.approx(math.log(inner + 2 * special.ndtr(-radius)), abs=2e-6)


def test_unresolved_far_tail_is_a_small_upper_bound():
    normal = special.log_ndtr(-25)
    assert normal < ChiPowerTest(p=4, repeats=1e6).log_tail(25) < math.log(1e-20)


def test_supremum_threshold_at_an_astronomical_size():
    threshold = SupremumTest(repeats=1e200).critical_value(0.05)
    expected = optimize.brentq(lambda t: 2e200 * special.ndtr(-t) + math.log(0.95), 20, 35)
    assert threshold == pytest.approx(expected, rel=1e-8)


@settings(max_examples=40)
@given(st.floats(0.5, 8), st.integers(0, 12), st.floats(-3, 8), st.floats(0, 50))
def test_a_signal_raises_the_chi_p_tail(p, digits, threshold, amplitude):
    test = ChiPowerTest([1, 1], p=p, repeats=[1, 10**digits])
    assert test.log_tail(threshold) <= test.log_tail(threshold, [amplitude, 0]) + 1e-5 <= 1e-5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ChiSquareTest([0, 0]), "all zero"),
        (lambda: ChiSquareTest([1, -1]), "negative"),
        (lambda: ChiSquareTest(repeats=2.5), "whole"),
        (lambda: ChiSquareTest([1, 2]).statistic([1, 2, 3]), "last axis"),
        (lambda: ChiSquareTest(repeats=2).power([1, 2]), "one mean per weight"),
        (lambda: ChiSquareTest([1, 2], repeats=[1, 2, 3]), "one number or 3"),
        (lambda: ChiSquareTest().detectable_multiple(1, power=0.01), "power must be"),
        (lambda: ChiPowerTest(p=3, repeats=1e16), "1e15 coordinates"),
        (lambda: ChiPowerTest(p=3).log_tail(1, 1e9), "means up to"),
        (lambda: ChiPowerTest(p=20), "p must be"),
        (lambda: ChiPowerTest(np.arange(1, 6000), p=3).log_tail(1), "distinct"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
