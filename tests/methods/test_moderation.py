"""Moderated standard errors against their own model, and normal scores against mpmath."""

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from companion.methods.moderation import degrees_of_freedom, moderate, t_to_z


@pytest.mark.parametrize(
    ("t", "df"), [(0.3, 4), (-7, 2.5), (1e6, 1), (45, 1e4), (-300, 500), (1e40, 30), (1e200, 1)]
)
def test_scores_keep_the_tail_probability(t, df):
    with mp.workdps(60):
        x = df / (df + mp.mpf(t) ** 2)
        expected = float(mp.log(mp.betainc(df / 2, 0.5, 0, x, regularized=True) / 2))
    z = t_to_z(t, df)
    assert np.sign(z) == np.sign(t)
    assert_allclose(special.log_ndtr(-abs(z)), expected, rtol=1e-10)


def test_known_variances_and_infinite_statistics_pass_through():
    assert_array_equal(t_to_z([50, -np.inf, 0], [np.inf, 3, 3]), [50, -np.inf, 0])


def test_the_prior_is_recovered_and_the_statistics_are_a_little_cautious():
    rng, n = np.random.default_rng(0), 100_000
    df = rng.integers(2, 9, n)
    true = 3 * np.sqrt(6 / rng.chisquare(6, n))
    fit = moderate(true * np.sqrt(rng.chisquare(df) / df), df)
    assert_allclose([fit.prior_sigma, fit.prior_df], [3, 6 * 2 / 3], rtol=0.05)
    z = t_to_z(true * rng.normal(size=n) / fit.sigma, fit.df)
    for level in (0.05, 0.005):
        assert level / 3 < np.mean(np.abs(z) > stats.norm.isf(level / 2)) < level


@pytest.mark.parametrize(("n", "spread"), [(2, 1.0), (5, 0.3), (20, 0.7)])
def test_few_rows_keep_the_level_of_bonferroni(n, spread):
    rng, rejected, repeats = np.random.default_rng(n), 0, 1000
    for _ in range(repeats):
        true = np.exp(spread * rng.normal(size=n))
        fit = moderate(true * np.sqrt(rng.chisquare(4, n) / 4), 4)
        z = t_to_z(true * rng.normal(size=n) / fit.sigma, fit.df)
        rejected += 2 * n * special.ndtr(-np.abs(z).max()) < 0.05
    assert stats.binom.sf(rejected - 1, repeats, 0.05) > 1e-3


def test_special_rows():
    fit = moderate([1, 2, 3, 0, np.inf, 7], [4, 4, 4, 4, 4, np.inf])
    assert 0 < fit.sigma[3] < fit.sigma[0]
    assert_array_equal(fit.sigma[4:], [np.inf, 7])
    same = moderate(np.ones(9), 4)
    assert_array_equal([same.sigma, same.df], [np.ones(9), np.full(9, 4)])


@pytest.mark.parametrize("df", [0, -1, np.nan, [3, np.nan], [1, 2, 3], "4", True, 1j, [{}, 1]])
def test_bad_degrees_of_freedom(df):
    with pytest.raises(ValueError, match="df must be a positive number"):
        degrees_of_freedom(df, 2)
