import math

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from companion.numerics.binomial import log_binomial_tail
from companion.numerics.higher_criticism import (
    higher_criticism,
    higher_criticism_logsf,
    higher_criticism_sf,
)


def bound(h, i, n, sqrt=math.sqrt):
    return (2 * i + h * h - h * sqrt(h * h + 4 * i * (n - i) / n)) / (2 * (n + h * h))


def iterated_integral(h, n, first, last):
    """Log p-value from the volume of {b_i < u_i, u_1 < ... < u_n}, as a polynomial."""
    with mp.workdps(700):
        coefficients, floor = [mp.mpf(1)], mp.mpf(0)
        for i in range(1, n + 1):
            if first <= i <= last:
                floor = bound(mp.mpf(h), mp.mpf(i), n, mp.sqrt)
            coefficients = [c / (k + 1) for k, c in enumerate(coefficients)]
            at_floor = mp.mpf(0)
            for c in reversed(coefficients):
                at_floor = (at_floor + c) * floor
            coefficients.insert(0, -at_floor)
        return float(mp.log(1 - mp.factorial(n) * mp.fsum(coefficients)))


def poisson_recursion(h, n, last):
    """The p-value from a Poisson process that is killed at the bounds, given its total."""
    times = n * np.array([0] + [bound(h, i, n) for i in range(1, last + 1)])
    alive = np.ones(1)
    for i, jumps in enumerate(stats.poisson.pmf(np.arange(80), np.diff(times)[:, None]), 1):
        alive = np.convolve(alive, jumps)[:i]
    rest = stats.poisson.pmf(n - np.arange(last), n - times[-1])
    return 1 - alive @ rest / stats.poisson.pmf(n, n)


@pytest.mark.parametrize(
    ("h", "n", "first", "last"),
    [
        (2, 10, 1, 5),
        (100, 50, 1, 25),
        (-0.5, 30, 1, 15),
        (0, 30, 4, 20),
        (0.3, 40, 1, 40),
        (1e12, 60, 20, 30),
        (1e60, 10, 2, 5),
        (3, 1, 1, 1),
        (3.5, 260, 2, 250),
    ],
)
def test_matches_the_iterated_integral(h, n, first, last):
    found = higher_criticism_logsf(h, n, first=first, last=last)
    assert found == pytest.approx(iterated_integral(h, n, first, last), abs=1e-9)


@pytest.mark.parametrize("h", [-2, 0.1, 1.5, 3, 6, 20])
@pytest.mark.parametrize("last", [2000, 3999])
def test_interpolated_ranks_match_the_poisson_recursion(h, last):
    expected = poisson_recursion(h, 4000, last)
    assert higher_criticism_sf(h, 4000, last=last) == pytest.approx(expected, rel=1e-7)


def test_p_values_of_simulated_statistics_are_uniform():
    samples = np.random.default_rng(0).random((600, 40))
    pvalues = [higher_criticism_sf(higher_criticism(row), 40) for row in samples]
    assert stats.kstest(pvalues, "uniform").pvalue > 1e-3


def test_statistic_by_hand_and_at_the_ends():
    assert higher_criticism([0.9, 0.1, 0.2, 0.7]) == pytest.approx(2 * 0.3 / 0.4)
    assert higher_criticism_sf(higher_criticism([0.0, 0.5]), 2) == 0
    assert higher_criticism_sf(higher_criticism([1.0, 1.0]), 2) == 1
    assert higher_criticism([1.0, 1.0], last=2) == 0


@settings(max_examples=60)
@given(st.floats(-1e3, 1e3) | st.floats(-1e300, 1e300), st.integers(2, 3000), st.floats(0, 1))
def test_p_value_grows_with_the_range_of_ranks(h, n, fraction):
    last = max(1, int(fraction * n))
    narrow = higher_criticism_logsf(h, n, last=last)
    assert -math.inf < narrow <= higher_criticism_logsf(h, n, last=n) + 1e-8 <= 1e-8


@pytest.mark.parametrize(
    ("k", "n", "log"), [(3, 9, -1), (1, 50, -900), (900, 2000, -3), (7, 7, -99)]
)
def test_binomial_tail_matches_its_sum(k, n, log):
    p = mp.exp(log)
    total = mp.fsum(mp.binomial(n, j) * p**j * (1 - p) ** (n - j) for j in range(k, n + 1))
    assert log_binomial_tail(k, n, log)[0] == pytest.approx(float(mp.log(total)), rel=1e-11)


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="between 0 and 1"):
        higher_criticism([0.1, 1.2])
    with pytest.raises(ValueError, match="last must be at most"):
        higher_criticism([0.1, 0.2], last=3)
    with pytest.raises(ValueError, match="statistic must be finite"):
        higher_criticism_sf(math.nan, 10)
    with pytest.raises(ValueError, match="ranks up to"):
        higher_criticism_sf(3, 10**9)
