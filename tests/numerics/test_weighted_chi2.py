import math

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from companion.numerics.weighted_chi2 import weighted_chi2_logsf, weighted_chi2_sf


def partial_fractions(q, weights):
    """Log tail for distinct weights with df = 2, a signed mixture of exponentials."""
    with mp.workdps(400):
        w = [mp.mpf(float(x)) for x in weights]
        side = [a for a in w if (a > 0) == (q >= 0)]
        tail = mp.fsum(
            mp.exp(-mp.mpf(float(q)) / (2 * a)) * mp.fprod(a / (a - b) for b in w if b != a)
            for a in side
        )
        return float(mp.log(tail if q >= 0 else 1 - tail))


@pytest.mark.parametrize(
    "weights",
    [
        1 / np.arange(1, 31) ** 2,
        np.linspace(1, 1.001, 8),
        [3, -1, 0.5, -7, 1e-3],
        [1e-6, -1, -2],
        0.1 ** np.arange(12),
    ],
)
def test_matches_partial_fractions_down_to_1e_minus_300(weights):
    q = max(weights) * np.r_[-30, -1, 0, np.geomspace(1e-3, 1400, 14)]
    expected = [partial_fractions(x, weights) for x in q]
    np.testing.assert_allclose(weighted_chi2_logsf(q, weights, df=2), expected, atol=1e-8, rtol=0)


@pytest.mark.parametrize("size", [1, 3, 24, 25, 60])
def test_one_threshold_at_a_time_matches_partial_fractions(size):
    rng = np.random.default_rng(size)
    for weights in (rng.random(size), rng.lognormal(0, 3, size)):
        for q in 2 * weights.sum() * np.array([0.1, 0.7, 0.999, 1.001, 1.5, 4, 300]):
            found = weighted_chi2_logsf(q, np.r_[weights, 0], df=2)
            assert found == pytest.approx(partial_fractions(q, weights), rel=1e-9, abs=1e-300)


@settings(max_examples=200)
@given(
    st.lists(st.floats(0, 1e300) | st.floats(0, 1), min_size=1, max_size=40).filter(any),
    st.floats(-7, 6),
    st.sampled_from([0.1, 1, 2, 250]),
)
def test_one_threshold_agrees_with_a_list_of_one(weights, exponent, df):
    q = max(weights) * 10**exponent
    listed = weighted_chi2_logsf([q], weights, df=df)[0]
    assert weighted_chi2_logsf(q, weights, df=df) == pytest.approx(listed, rel=1e-7, abs=1e-300)


@pytest.mark.parametrize("df", [0.1, 1, 3, 50, 1e4])
def test_both_tails_match_the_incomplete_gamma_function(df):
    levels = np.geomspace(1e-12 if df < 1 else 1e-100, 0.5, 40)
    np.testing.assert_allclose(weighted_chi2_sf(stats.chi2.isf(levels, df), 1, df=df), levels, 1e-8)
    lower = weighted_chi2_sf(-stats.chi2.ppf(levels, df), -1, df=df)
    np.testing.assert_allclose(lower, levels, 1e-8)


@pytest.mark.parametrize("df", [1e12, 1e15])
def test_huge_df_matches_wilson_and_hilferty(df):
    q = df + math.sqrt(2 * df) * np.linspace(-5, 21, 27)
    z = (np.expm1(np.log1p((q - df) / df) / 3) + 2 / (9 * df)) / math.sqrt(2 / (9 * df))
    np.testing.assert_allclose(weighted_chi2_sf(q, 1, df=df), special.ndtr(-z), 1e-6)


@pytest.mark.parametrize("shift", [0.1, 5, 1e3])
def test_noncentral_matches_a_folded_normal(shift):
    roots = shift + np.linspace(-min(shift, 6) * 0.99, 60, 50)
    expected = np.logaddexp(special.log_ndtr(shift - roots), special.log_ndtr(-shift - roots))
    found = weighted_chi2_logsf(roots**2, 1, noncentrality=shift**2)
    np.testing.assert_allclose(found, expected, atol=1e-8, rtol=0)


def test_a_difference_at_zero_matches_the_f_distribution():
    for top, bottom, ratio in [
        (1, 1, 3),
        (0.1, 0.1, 9),
        (0.1, 0.1, 1e60),
        (5, 1e6, 40),
        (1e8, 1, 0.2),
        (2, 7, 1e9),
    ]:
        found = weighted_chi2_sf(0, [1 / top, -ratio / bottom], df=[top, bottom])
        assert found == pytest.approx(stats.f.sf(ratio, top, bottom), rel=1e-7, abs=0)


@pytest.mark.parametrize("offset", [-1, 1])
def test_many_tiny_weights_act_as_a_constant(offset):
    q = np.array([-0.9, -0.5, 0.3, 2, 50])
    found = weighted_chi2_logsf(q + offset, [1, -2, offset * 1e-14], df=[2, 2, 1e14])
    np.testing.assert_allclose(found, [partial_fractions(x, [1, -2]) for x in q], atol=1e-8)


def test_a_tail_that_ends_abruptly_matches_partial_fractions():
    weights = np.r_[-np.linspace(0.9, 1, 16), np.linspace(0.05, 0.055, 47)]
    q = np.linspace(-30, 15, 60)
    expected = [partial_fractions(x, weights) for x in q]
    np.testing.assert_allclose(weighted_chi2_logsf(q, weights, df=2), expected, atol=1e-8, rtol=0)


def test_matches_simulation():
    rng = np.random.default_rng(0)
    weights, df, shift = np.array([2, -1, 0.3]), np.array([1, 3, 8]), np.array([4, 0.5, 0])
    draws = rng.noncentral_chisquare(df, shift, size=(200_000, 3)) @ weights
    q = np.array([-5, 0, 9, 30])
    found = weighted_chi2_sf(q, weights, df=df, noncentrality=shift)
    np.testing.assert_allclose(found, (draws[:, None] > q).mean(axis=0), atol=0.005)


def test_extreme_thresholds():
    q = np.array([1e5, 1e12, 1e20, 1e200, 1e308])
    np.testing.assert_allclose(weighted_chi2_logsf(q, 1, df=2), -q / 2, 1e-12)
    tiny = np.array([1e-20, 1e-240, 1e-300, 1e-320])
    np.testing.assert_allclose(weighted_chi2_logsf(-tiny, -0.5, df=2), np.log(tiny), 1e-10)
    assert weighted_chi2_sf([-1, 0], [1, 2]).tolist() == [1, 1]
    assert weighted_chi2_sf([0, 1], [-1, -2]).tolist() == [0, 0]
    assert weighted_chi2_sf([[-1, 0]], [0, 0]).tolist() == [[1, 0]]


def powers(low, high):
    return st.floats(low, high).map(lambda exponent: 10**exponent)


terms = st.tuples(
    st.sampled_from([-1, 1]), powers(-12, 3), powers(-1, 12), st.just(0) | powers(-3, 9)
)


@settings(max_examples=100)
@given(st.lists(terms, min_size=1, max_size=5), powers(-100, 100))
def test_tail_is_monotone_and_free_of_units_and_grouping(rows, unit):
    sign, size, df, shift = np.array(rows).T
    w = sign * size
    q = w @ (df + shift) + math.sqrt(2 * w**2 @ (df + 2 * shift)) * np.linspace(-6, 20, 14)
    logs = weighted_chi2_logsf(q, w, df=df, noncentrality=shift)
    assert (logs <= 0).all() and (logs[1:] <= logs[:-1]).all()
    alone = weighted_chi2_logsf(q[5] * unit, w * unit, df=df, noncentrality=shift)
    assert alone == pytest.approx(logs[5], abs=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"q": np.nan}, "q has NaN"),
        ({"weights": np.array([1, np.nan])}, "weights has NaN"),
        ({"weights": np.array([1, np.inf])}, "weights has infinity"),
        ({"weights": []}, "weights is empty"),
        ({"weights": [[1, 2]]}, "1-D"),
        ({"df": 0}, "df must be at least"),
        ({"df": [1, 2, 3]}, "one per weight"),
        ({"df": 1e308}, "sum to at most"),
        ({"noncentrality": -1}, "noncentrality must be at least"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        weighted_chi2_sf(**{"q": 1, "weights": [1, 2], **arguments})
