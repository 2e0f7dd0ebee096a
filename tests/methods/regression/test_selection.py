"""The stepwise search and the allowance, against direct computation."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from companion.methods.regression.allowance import critical_value
from companion.methods.regression.columns import Columns
from companion.methods.regression.least_squares import Regression
from companion.methods.regression.selection import Search
from companion.regression import Parameter


def problem(seed):
    pi = 0.7 * (-1.0) ** np.arange(59) * (np.arange(59) < 4)
    X, y = Parameter(beta=1, pi=pi, gamma=np.roll(pi, 2), correlation=0.5).sample(50, rng=seed)
    return X, y, Columns(X), Columns(y[:, None]).take([0])[:, 0]


def fit(X, response):
    design = np.column_stack([X, np.ones(len(X))])
    coefficients = np.linalg.lstsq(design, response)[0]
    return design, coefficients, response - design @ coefficients


@given(st.integers(0, 10**6))
def test_each_chosen_column_passes_wilks_test_refitted_from_scratch(seed):
    X, y, columns, unit_y = problem(seed)

    def log_scatter(which):
        residuals = fit(X[:, which], np.column_stack([X[:, 0], y]))[2]
        return np.linalg.slogdet(residuals.T @ residuals)[1]

    loose, strict, _ = Search(columns, unit_y).controls(0)
    assert set(strict) <= set(loose) and 0 not in loose
    for j in loose:
        gain = log_scatter([k for k in loose if k != j]) - log_scatter(loose)
        assert (50 - len(loose) - 2) * gain > 2 * np.log(60)


def test_t_statistics_match_two_separate_regressions():
    X, y, columns, unit_y = problem(0)

    def squared_t(predictors, response):
        design, coefficients, residual = fit(predictors, response)
        variance = residual @ residual / (len(y) - design.shape[1])
        return (coefficients**2 / (variance * np.diag(np.linalg.inv(design.T @ design))))[:-1]

    for_z, for_y = Regression(columns, range(6), unit_y).squared_t(0)
    np.testing.assert_allclose(for_z, squared_t(X[:, 1:6], X[:, 0]))
    np.testing.assert_allclose(for_y, squared_t(X[:, :6], y)[1:])


@given(st.floats(1e-8, 0.99), st.floats(0, 50))
def test_critical_value_is_a_folded_normal_quantile(alpha, bias):
    tail = stats.foldnorm.sf(critical_value(alpha, bias, 1e12), bias)
    assert tail == pytest.approx(alpha, rel=1e-6)
