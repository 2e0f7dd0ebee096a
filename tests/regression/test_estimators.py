"""The paper's estimators, against the full programs solved by general methods."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from companion import regression
from companion.regression import Parameter, Space
from companion.regression.lasso import scaled_lasso
from companion.regression.programs import correction_direction, projected_coefficients

SPACE = Space(eigenvalue_bound=2, noise_bound=1, norm_bound=1, sparsity=2)


def aligned(p):
    pi = 0.4 * (np.arange(p - 1) < 3)
    return Parameter(beta=1, pi=pi, gamma=pi + 0.6 / p**0.5, correlation=0.3)


@given(st.integers(0, 10**6), st.sampled_from([0, 0.1]))
def test_working_sets_solve_the_full_linear_program(seed, slack):
    X, _ = aligned(61).sample(40, rng=seed)
    z, W, x = X[:, 0], X[:, 1:], 1.0 * (np.arange(60) % 20 == 0)
    block, middle = np.vstack([W.T @ W / 40, x]), np.append(W.T @ z / 40, 0.7)
    width = np.append(np.full(60, 0.15), slack)
    full = optimize.linprog(
        np.ones(120),
        A_ub=np.block([[block, -block], [-block, block]]),
        b_ub=np.append(width + middle, width - middle),
    )
    q, feasible = projected_coefficients(W, z, x, 0.7, slack, 0.15)
    assert feasible
    assert np.abs(q).sum() == pytest.approx(full.fun, rel=1e-5)
    assert np.all(np.abs(block @ q - middle) <= width + 1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_the_lasso_dual_solves_the_quadratic_program(seed):
    W = aligned(41).sample(30, rng=seed)[0][:, 1:]
    S, x = W.T @ W / 30, 1.0 * (np.arange(40) < 3)
    primal = optimize.minimize(
        lambda u: u @ S @ u,
        x,
        jac=lambda u: 2 * S @ u,
        constraints=optimize.LinearConstraint(S, x - 0.35, x + 0.35),
        method="SLSQP",
        tol=1e-10,
    )
    u = correction_direction(W, x, 0.35)
    assert np.abs(x - S @ u).max() <= 0.35 * (1 + 1e-5)
    assert u @ S @ u == pytest.approx(primal.fun, rel=1e-4)


@pytest.mark.filterwarnings("ignore:Objective did not converge")  # at a jump that overshoots
@pytest.mark.parametrize("seed", [704, 786, 838])
def test_the_scaled_lasso_reaches_its_fixed_point_near_a_perfect_fit(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(3, 15), rng.integers(2, 15)
    X = rng.standard_normal((n, p)) + rng.normal() * rng.standard_normal((n, 1))
    y = X @ rng.normal(size=p) + rng.standard_normal(n) * rng.random()
    penalty = rng.uniform(0.1, 0.9)
    b, noise = scaled_lasso(X, y, penalty)
    slopes = X.T @ (y - X @ b) / (n * penalty * noise)
    np.testing.assert_allclose(slopes, np.where(b, np.sign(b), slopes.clip(-1, 1)), atol=1e-4)


def test_infeasible_programs_are_reported():
    W, x = np.random.default_rng(0).standard_normal((5, 30)), np.ones(30)
    with pytest.raises(ValueError, match=r"\(14\)"):
        correction_direction(W, x, 0.01)
    assert not projected_coefficients(W[:, :2], W[:, 0], x[:2], 50, 0, 0.01)[1]


def test_four_folds_remove_the_bias_of_the_lasso():
    fits = [regression.four_fold(*aligned(20).sample(4000, rng=seed)) for seed in range(40)]
    assert abs(np.mean([fit.estimate for fit in fits]) - 1) < 0.05
    assert np.mean([fit.lasso_estimate for fit in fits]) - 1 > 0.1
    assert sum(fit.rejects(1) for fit in fits) <= 7
    assert all(fit.rejects(0) and fit.low > 0 for fit in fits)


def test_the_allowance_restores_the_level_with_more_columns_than_rows():
    data = [aligned(500).sample(400, rng=seed) for seed in range(40)]
    misses = [sum(regression.four_fold(*d, s=s).rejects(1) for d in data) for s in (1, 4)]
    assert misses[0] > 10 and misses[1] <= 2
    default, at_the_elbow = (regression.four_fold(*data[0], s=s) for s in (None, 5))
    assert default.half_width >= at_the_elbow.half_width
    with pytest.raises(ValueError, match="not both"):
        regression.four_fold(*data[0], s=2, printed=SPACE)


def test_the_default_covers_when_correlated_columns_hide_each_other():
    pi = np.append([1, -1, 1, -1, 1, -1], np.zeros(33))
    theta = Parameter(beta=0, pi=pi, gamma=pi, sigma=0.3, sigma_v=0.6, correlation=0.8)
    fits = [regression.four_fold(*theta.sample(720, rng=seed)) for seed in range(40)]
    assert sum(fit.rejects(0) for fit in fits) <= 2


def test_a_repeated_column_is_harmless():
    X, y = aligned(5).sample(2000, rng=0)
    once, twice = (regression.four_fold(table, y, s=4) for table in (X, X[:, [0, 1, 2, 3, 4, 1]]))
    assert {0, 4} <= set(twice.large) and not twice.rejects(1)
    assert twice.half_width < 2 * once.half_width


def test_given_constants_use_only_each_quarters_moments():
    X, y = aligned(8).sample(400, rng=0)
    small = {"tau": 0.5, "lambda_pi": 0.4, "eta_pi": 0.01, "lambda_omega": 0.1}
    tuning = replace(regression.printed_tuning(400, 8, SPACE), **small)
    roots = np.linalg.qr(np.column_stack([X, y]).reshape(4, 100, 9), mode="r") * 0.3
    short = np.concatenate(roots)
    fit = regression.four_fold(short[:, :-1], short[:, -1], printed=tuning)
    assert fit.large.size and fit.pi.any()
    assert fit.estimate == pytest.approx(regression.four_fold(X, y, printed=tuning).estimate)


def test_least_squares_length_matches_simulation():
    X, y = replace(aligned(3), sigma=2).sample(8, size=40_000, rng=0)
    residual = y - (X @ (np.linalg.pinv(X) @ y[..., None]))[..., 0]
    error = np.sqrt(np.sum(residual**2, axis=1) / 5 * np.linalg.inv(X.mT @ X)[:, 0, 0])
    exact = regression.least_squares_length(n=8, p=3, ratio=0.5, alpha=0.1)
    assert exact == pytest.approx(2 * stats.t.isf(0.05, 5) * error.mean(), rel=0.01)


def test_a_missing_scikit_learn_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.linear_model", None)
    with pytest.raises(ModuleNotFoundError, match="need scikit-learn"):
        regression.debiased_lasso(*aligned(5).sample(40, rng=0))


def test_printed_constants_leave_simple_regression_on_the_last_fold():
    X, y = aligned(100).sample(800, rng=0)
    fit = regression.four_fold(X, y, printed=SPACE)
    assert not fit.large.size and not fit.pi.any() and fit.feasible
    assert fit.estimate == pytest.approx(np.linalg.lstsq(X[600:, :1], y[600:])[0][0])
    assert not regression.four_fold(X / 10, y, printed=SPACE).feasible


def test_printed_half_width_matches_its_expansion_by_hand():
    n, p = 4 * 10**10, 10**6
    log_term = np.log(2000)
    root_n = 8 * (10 * np.sqrt(66 * log_term) + 64 * np.sqrt(2 * log_term))
    per_entry = 16 * (136 * 48**2 + 1608 * 4 * 48 * np.sqrt(8) + 2 * 6408 * 16 * 48)
    expected = root_n / np.sqrt(n) + per_entry * 2 * np.log(p) / n
    assert regression.printed_tuning(n, p, SPACE).half_width == pytest.approx(expected)
    assert regression.smallest_sizes(SPACE)[1] == 2 * 7057 * 2


def test_known_precision_is_least_squares_at_the_sample_precision():
    X, y = aligned(5).sample(30, rng=0)
    estimate = regression.known_precision_estimate(X, y, np.linalg.inv(X.T @ X / 30)[0])
    assert estimate == pytest.approx(np.linalg.lstsq(X, y)[0][0])
    with pytest.raises(ValueError, match="shape"):
        regression.known_precision_estimate(X, y, [1, 2])


def test_debiased_lasso_covers_when_everything_is_sparse():
    theta = Parameter(beta=1, pi=np.zeros(99), gamma=np.eye(99)[0])
    fits = [regression.debiased_lasso(*theta.sample(200, rng=seed)) for seed in range(100)]
    assert sum(fit.rejects(1) for fit in fits) <= 13
    assert np.mean([fit.half_width for fit in fits]) == pytest.approx(1.96 / 200**0.5, rel=0.15)


@pytest.mark.parametrize("method", [regression.four_fold, regression.debiased_lasso])
def test_bad_data(method):
    X, y = aligned(5).sample(40, rng=0)
    for arguments, message in [
        ((X[:3], y[:3]), "number of rows"),
        ((X[:, :1], y), "number of columns"),
        ((0 * X, y), "column 0 is zero"),
    ]:
        with pytest.raises(ValueError, match=message):
            method(*arguments)
