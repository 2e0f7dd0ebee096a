"""The stepwise search and the allowance, against direct computation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from companion import coefficient_interval
from companion.methods.regression.allowance import absorbed_bias, after_selection, critical_value
from companion.methods.regression.columns import Columns
from companion.methods.regression.errors import Slope
from companion.methods.regression.least_squares import Regression
from companion.methods.regression.selection import Search
from companion.regression import Parameter


def problem(seed):
    pi = 0.7 * (-1.0) ** np.arange(59) * (np.arange(59) < 4)
    X, y = Parameter(beta=1, pi=pi, gamma=np.roll(pi, 2), correlation=0.5).sample(50, rng=seed)
    return X, y, Columns(X), Columns(y[:, None])


def fit(X, response):
    design = np.column_stack([X, np.ones(len(X))])
    coefficients = np.linalg.lstsq(design, response)[0]
    return design, coefficients, response - design @ coefficients


@given(st.integers(0, 10**6))
def test_each_chosen_column_passes_wilks_test_refitted_from_scratch(seed):
    X, y, columns, response = problem(seed)

    def log_scatter(which):
        residuals = fit(X[:, which], np.column_stack([X[:, 0], y]))[2]
        return np.linalg.slogdet(residuals.T @ residuals)[1]

    loose, *stricter = Search(columns, response).controls(0, [2 * np.log(60), 30]).sets
    assert all(set(strict) < set(loose) for strict in stricter) and 0 not in loose
    for j in loose:
        gain = log_scatter([k for k in loose if k != j]) - log_scatter(loose)
        assert (50 - len(loose) - 2) * gain > 2 * np.log(60)


def test_t_statistics_match_two_separate_regressions():
    X, y, columns, response = problem(0)

    def squared_t(predictors, response):
        design, coefficients, residual = fit(predictors, response)
        variance = residual @ residual / (len(y) - design.shape[1])
        return (coefficients**2 / (variance * np.diag(np.linalg.inv(design.T @ design))))[:-1]

    for_z, for_y = Regression(columns, range(6), response.take([0])[:, 0]).squared_t(0)
    np.testing.assert_allclose(for_z, squared_t(X[:, 1:6], X[:, 0]))
    np.testing.assert_allclose(for_y, squared_t(X[:, :6], y)[1:])


@given(st.floats(1e-8, 0.99), st.floats(0, 50))
def test_critical_value_is_a_folded_normal_quantile(alpha, bias):
    tail = stats.foldnorm.sf(critical_value(alpha, bias, 1e12), bias)
    assert tail == pytest.approx(alpha, rel=1e-6)


@given(st.floats(1e-8, 0.99), st.floats(0.1, 50), st.floats(1, 1e4))
def test_the_bias_absorbed_inverts_the_critical_value(alpha, bias, df):
    half_width = critical_value(
        alpha, absorbed_bias(alpha, critical_value(alpha, bias, df), df), df
    )
    assert half_width == pytest.approx(critical_value(alpha, bias, df), rel=1e-6)


def test_columns_that_hide_each_other_are_found_only_with_patience():
    pi = 0.4 * (-1.0) ** np.arange(299) * (np.arange(299) < 10)
    theta, found = Parameter(beta=1, pi=pi, gamma=pi, correlation=0.6), []
    for seed in range(20):
        X, y = theta.sample(200, rng=seed)
        default = coefficient_interval(X, y, 0).controls
        hasty = Search(Columns(X), Columns(y[:, None])).controls(0, [2 * np.log(300) + 3], False)
        found.append([np.isin(np.arange(1, 11), kept).sum() for kept in (default, hasty.sets[0])])
    patient, hasty = np.mean(found, axis=0)
    assert patient > hasty + 2


def test_the_search_stops_before_it_can_fit_noise():
    rng = np.random.default_rng(0)
    for _ in range(10):
        X, y = rng.standard_normal((30, 5000)), rng.standard_normal((30, 1))
        assert (
            len(Search(Columns(X), Columns(y)).controls(0, [17]).sets[0]) <= 30 / np.log(5000) + 1
        )


def test_the_allowance_matches_a_calculation_by_hand():
    # Two controls clearly predict the target. Two do not, and use up 2 * 5 / 100 of the rows.
    for_z, for_y = np.array([30, 12, 12, 1]), np.array([0, 9, 0, 50])
    slope, allowance = after_selection(
        Slope(1, 0.2, 90), for_z, for_y, n=100, log_p=5, collinearity=0.5
    )
    assert slope.error == pytest.approx(0.2 * 1.055)
    biases = [allowance.bias(sparsity) * slope.error for sparsity in (0, 1, 3, 4, 6)]
    assert biases == pytest.approx(np.array([0, 1, 1, 3, 7]) * 0.2 * 5 / 10)


def test_a_borderline_control_counts_for_half():
    halves = 0
    for seed in range(30):
        X, y, columns, response = problem(seed)
        sets = Search(columns, response).controls(0, 2 * np.log(60) + np.array([0, 3])).sets
        slopes = [fit(X[:, [0, *kept]], y)[1][0] for kept in sets]
        assert coefficient_interval(X, y, 0, sparsity=4).estimate == pytest.approx(np.mean(slopes))
        halves += len(sets) == 2
    assert halves >= 5
