import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from companion import sequence_test

EXACT = ["chi2", "chi_p", "chi_plus", "linear", "supremum", "higher_criticism"]
COMBINED = ["adaptive", "sparse", "smooth"]


def run(x, method, sigma=1):
    return sequence_test(x, sigma=sigma, method=method, p=3 if method == "chi_p" else None)


@pytest.mark.parametrize("method", EXACT)
def test_exact_methods_have_uniform_null_p_values(method):
    rows = np.random.default_rng(1).standard_normal((300, 12))
    assert stats.kstest([run(row, method).pvalue for row in rows], "uniform").pvalue > 1e-3


@pytest.mark.parametrize("method", COMBINED)
def test_combinations_are_valid_and_not_wasteful(method):
    rows = np.random.default_rng(2).standard_normal((3000, 100))
    pvalues = np.array([run(row, method).pvalue for row in rows])
    for alpha in (0.05, 0.2, 0.5):
        assert 0.4 * alpha < (pvalues <= alpha).mean() < alpha + 3 * math.sqrt(alpha / 3000)


def test_adaptive_p_value_follows_its_definition():
    x = np.array([0.3, -2.2, 0.8, 1.9, -0.5, 2.4, 0.2, -1.7, 0.1])
    order = np.sort(2 * stats.norm.sf(np.abs(x)))
    shares = np.array([1, 1 / 2, 1 / 3, 1 / 4]) / (25 / 12) / 3
    sizes = np.array([1, 2, 4, 8])
    pvalues = np.r_[
        stats.chi2.sf(x @ x, 9),
        stats.beta.cdf(order[sizes - 1], sizes, 10 - sizes),
        stats.chi2.sf(np.cumsum(x**2)[sizes - 1], sizes),
    ]
    expected = (1 - (1 - pvalues) ** (1 / np.r_[1 / 3, shares, shares])).min()
    assert sequence_test(x, sigma=1).pvalue == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize(
    ("family", "where", "amplitude"),
    [("dense", slice(None), 0.5), ("sparse", [7000], 9), ("smooth", slice(60), 2)],
)
def test_the_component_names_the_form_of_the_signal(family, where, amplitude):
    x = np.random.default_rng(3).standard_normal(12_000)
    x[where] += amplitude
    result = sequence_test(x, sigma=1)
    assert result.pvalue < 1e-6 and result.component.startswith(family)


@pytest.mark.parametrize("method", COMBINED + ["chi2", "chi_p", "supremum", "higher_criticism"])
@pytest.mark.parametrize("x", [0.4, 3, 29, 31, 500, 1e20])
def test_one_observation_gives_the_two_sided_normal_p_value(method, x):
    expected = math.log(2) + special.log_ndtr(-x)
    assert run([x], method).log_pvalue == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("n", [6, 40, 2000])
@pytest.mark.parametrize("key", ["z", "-z", "-|z|", "-|x|"])
def test_a_sorted_table_keeps_its_level(n, key):
    rng, rejections = np.random.default_rng(4), 0
    for _ in range(300):
        sigma, z = rng.uniform(1, 4, n), rng.standard_normal(n)
        order = np.argsort({"z": z, "-z": -z, "-|z|": -abs(z), "-|x|": -abs(z * sigma)}[key])
        result = sequence_test((z * sigma)[order], sigma=sigma[order])
        assert "looks sorted" in result.component
        rejections += result.pvalue <= 0.05
    assert rejections / 300 < 0.075


def test_sorting_is_seen_through_rounding_but_not_in_a_smooth_signal():
    rng = np.random.default_rng(5)
    z = rng.standard_normal(5000)
    rounded = z[np.argsort(-abs(z))] + rng.uniform(-0.05, 0.05, z.size)
    assert "looks sorted" in sequence_test(rounded, sigma=1).component
    with pytest.raises(ValueError, match="looks sorted"):
        sequence_test(rounded, sigma=1, method="smooth")
    for x in (z + np.linspace(100, 0, z.size), z / 10, 0 * z):
        assert "looks sorted" not in sequence_test(x, sigma=1).component


def test_higher_criticism_is_continuous_where_it_moves_to_logarithms():
    below, above = (run([x, x, 1, 0, 2, 1], "higher_criticism") for x in (30, 30 + 1e-12))
    assert below.log_pvalue == pytest.approx(above.log_pvalue, rel=1e-10)


@settings(max_examples=150)
@given(
    st.lists(st.floats(-5, 5) | st.floats(-1e25, 1e25), min_size=1, max_size=9),
    st.sampled_from(EXACT + COMBINED),
    st.integers(-300, 300),
)
def test_results_are_proper_and_free_of_units(x, method, power):
    result = run(x, method)
    assert 0 <= result.pvalue <= 1 and -math.inf < result.log_pvalue <= 0
    assert result.method == method
    scaled = run(np.array(x) * 2.0**power, method, sigma=np.full(len(x), 2.0**power))
    assert scaled.log_pvalue == pytest.approx(result.log_pvalue, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": [1, np.nan]}, "x has NaN at position 1"),
        ({"x": []}, "x is empty"),
        ({"x": [[1, 2]]}, "1-D"),
        ({"x": ["a", "b"]}, "real numbers"),
        ({"sigma": 0}, "sigma must be above 0"),
        ({"sigma": [1, 2, 3]}, "sigma must be one number or 2"),
        ({"sigma": 1e-320}, "check the units"),
        ({"method": "best"}, "method must be one of"),
        ({"weights": [1, 2]}, "weights apply"),
        ({"method": "chi_p"}, "p must be given"),
        ({"p": 3}, "p must be given"),
        ({"x": pd.Series([1, 2]), "sigma": pd.Series([1, 2], index=[1, 0])}, "different indexes"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        sequence_test(**{"x": [1, 2], "sigma": 1, **arguments})
