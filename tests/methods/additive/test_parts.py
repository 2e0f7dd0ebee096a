"""The basis, the adjustment, the resamples and the cells, each against an independent oracle."""

import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import LogisticRegression, PoissonRegressor

from companion.additive.table import Cells
from companion.methods.additive import basis
from companion.methods.additive.adjustment import Adjustment, Groups
from companion.methods.additive.columns import Predictors
from companion.methods.additive.learning import Learner
from companion.methods.additive.links import LOG, LOGIT, fitted_index
from companion.methods.additive.resampling import Resampler
from companion.methods.additive.terms import Variable, read_variables
from companion.methods.scaling import standardised


def no_adjustment(n):
    return Adjustment(np.zeros(n, dtype=int))


def adjusted(strata, covariates):
    """The splines and dummies that learning starts from."""
    variables = read_variables(Predictors("covariates", covariates))
    return Learner(
        -np.arange(len(strata), dtype=float), Adjustment(strata), variables, None
    ).adjustment


def draws(observed, adjustment, clusters=None, *, exchange, count=2000):
    rng, out = np.random.default_rng(0), np.empty((count, len(observed)), dtype=np.float32)
    Resampler(observed, adjustment, clusters, rng, exchange=exchange).fill(out)
    return out


@settings(max_examples=50)
@given(st.lists(st.integers(-3, 3) | st.floats(-1e300, 1e300), min_size=1, max_size=30))
def test_midranks_against_scipy(values):
    rows = np.array([values, values[::-1]], dtype=float)
    np.testing.assert_array_equal(
        basis.doubled_midranks(rows)[1] / 2 + 1, stats.rankdata(rows, axis=1)
    )


@pytest.mark.parametrize("d", [1, 4, 16])
def test_functions_give_the_least_squares_fit(d):
    rng = np.random.default_rng(d)
    x, y = rng.normal(size=(2, 120))
    u = ((stats.rankdata(x) - 0.5) / 120 + (x - x.min()) / np.ptp(x)) / 2
    design = np.column_stack([x**0, x, *(np.cos(np.pi * k * u) for k in range(2, d + 1))])
    fit = design @ np.linalg.lstsq(design, y)[0] - y.mean()
    functions = basis.orthonormal_functions(x[None], 16, no_adjustment(120))[:d, 0]
    np.testing.assert_allclose(functions.T @ (functions @ y), fit, atol=1e-5)


@pytest.mark.parametrize("levels", [2, 3, 5, 9])
def test_a_tied_column_has_one_function_fewer_than_values(levels):
    x = np.arange(90.0) % levels
    functions = basis.orthonormal_functions(np.array([x, np.arange(90)]), 16, no_adjustment(90))
    expected = np.diag(np.arange(16) < levels - 1)
    np.testing.assert_allclose(functions[:, 0] @ functions[:, 0].T, expected, atol=1e-5)


@settings(max_examples=30)
@given(st.integers(0, 1000), st.floats(0.1, 5), st.integers(0, 3))
def test_functions_are_orthonormal_however_skewed_or_tied_the_column(seed, skew, digits):
    columns = np.random.default_rng(seed).lognormal(sigma=skew, size=(5, 80)).round(digits + 1)
    functions = basis.orthonormal_functions(columns, 16, no_adjustment(80)).transpose(1, 0, 2)
    gram = functions @ functions.transpose(0, 2, 1)
    present = functions.any(axis=2)
    np.testing.assert_allclose(gram, present[:, None] * np.eye(gram.shape[1]), atol=2e-3)


def test_gaps_get_a_mean_of_their_own():
    rng = np.random.default_rng(0)
    (x, y), absent = rng.normal(size=(2, 90)), np.arange(90) < 20
    table = Predictors("X", np.where(absent, np.nan, x), keep_missing=True)
    design = np.column_stack([absent, ~absent, x * ~absent])
    fit = design @ np.linalg.lstsq(design, y)[0] - y.mean()
    values, gaps = table.values(table.numeric), table.missing(table.numeric)
    functions = basis.orthonormal_functions(values, 16, no_adjustment(90), gaps)[:2, 0]
    np.testing.assert_allclose(functions.T @ (functions @ y), fit, atol=1e-5)


def test_null_energies_are_chi_square_even_with_covariates():
    rng = np.random.default_rng(0)
    age = rng.normal(size=60)
    adjustment = adjusted(np.arange(60) % 3, age)
    functions = basis.orthonormal_functions((age + rng.normal(size=60))[None], 16, adjustment)
    responses = standardised(adjustment.remove(rng.normal(size=(5000, 60)))).astype(np.float32)
    for d, energy in basis.numeric_energies(functions, responses, [1, 4, 16], adjustment.freedom):
        assert stats.kstest(energy[:, 0], stats.chi2(d).cdf).pvalue > 1e-3


def test_categorical_energy_is_as_rare_as_the_analysis_of_variance():
    codes = np.arange(100) % 7
    y = np.random.default_rng(0).normal(size=100) + (codes == 2)
    expected = stats.f_oneway(*(y[codes == level] for level in range(7))).pvalue
    response = standardised(y[None]).astype(np.float32)
    for d, energy in basis.categorical_energies([Groups(codes)], response, [1, 16], 99):
        assert stats.chi2(d).sf(energy[0, 0]) == pytest.approx(expected, rel=0.02)


def test_adjustment_removes_cubics_dummies_and_strata():
    rng = np.random.default_rng(0)
    age, site, batch = rng.normal(size=80), rng.integers(3, size=80), np.arange(80) % 4
    covariates = np.array([age, np.array(list("abc"))[site]], dtype=object).T
    covariates[:, 0] = age
    adjustment = adjusted(batch, covariates)
    rows = np.array([age**3 - age + (site == 1) + batch**2, age * site])
    assert adjustment.explains(rows).tolist() == [True, False]


@pytest.mark.parametrize("link", [LOGIT, LOG])
def test_fitted_means_against_scikit_learn(link):
    rng = np.random.default_rng(0)
    age, batch = rng.normal(size=300), np.arange(300) % 3
    mean, options = (
        link.mean(age + batch - 1),
        {"fit_intercept": False, "tol": 1e-10, "max_iter": 1000},
    )
    adjustment = adjusted(batch, age)
    design = np.column_stack([adjustment.basis.T * np.sqrt(300), np.eye(3)[batch]])
    if link is LOGIT:
        y = 1.0 * (rng.random(300) < mean)
        expected = LogisticRegression(C=10, **options).fit(design, y).predict_proba(design)[:, 1]
    else:
        y = rng.poisson(mean)
        expected = PoissonRegressor(alpha=0.1 / 300, **options).fit(design, y).predict(design)
    found = link.mean(fitted_index(link, y, adjustment, np.zeros(300)))
    np.testing.assert_allclose(found, expected, rtol=1e-2)


def test_the_best_step_against_least_squares_at_every_cut():
    rng = np.random.default_rng(0)
    age, batch = rng.integers(40, size=90).astype(float), rng.integers(5, size=90)
    adjustment = adjusted(batch, age)
    for y in adjustment.remove(rng.normal(size=(10, 90))):
        steps = 1.0 * (age > np.unique(age)[:-1, None])
        fixed = np.vstack([adjustment.basis, np.eye(5)[batch].T])
        left = [np.linalg.lstsq(np.vstack([fixed, step]).T, y)[1][0] for step in steps]
        (found,) = Variable("age", age).steps(y[None], adjustment)
        np.testing.assert_array_equal(found.rows[0], steps[np.argmin(left)])


def test_permutations_are_uniform_within_strata():
    strata = np.array([0, 1, 0, 1, 0, 1, 2, 2])
    found = Counter(map(tuple, draws(np.arange(8.0), Adjustment(strata), exchange=True)))
    allowed = [
        order for order in itertools.permutations(range(8)) if (strata[[*order]] == strata).all()
    ]
    assert set(found) == set(allowed)
    assert stats.chisquare(list(found.values())).pvalue > 1e-3


def test_clusters_move_whole_and_only_among_their_own_size():
    clusters = np.repeat(np.arange(8), [2, 3] * 4)
    whole = {tuple(np.flatnonzero(clusters == c)) for c in range(8)}
    out = draws(np.arange(20.0), no_adjustment(20), clusters, exchange=True, count=100)
    for c in range(8):
        assert set(map(tuple, out[:, clusters == c])) == {w for w in whole if len(w) == 2 + c % 2}


def test_sign_flips_against_enumeration():
    observed = standardised(np.array([0.0, 1, 3, 7, 12, 20]))
    signs = np.array(list(itertools.product([-1, 1], repeat=6)))
    expected = standardised(signs * observed)
    out = draws(observed, no_adjustment(6), exchange=False)
    assert np.abs(out[:, None] - expected).max(axis=2).min(axis=1).max() < 1e-5
    assert len(np.unique(out.round(3), axis=0)) >= 63


def test_evidence_treats_all_responses_alike_and_follows_an_exponential_tail():
    rng = np.random.default_rng(0)
    cells = Cells(100, 199)
    statistics = rng.exponential(size=(4000, *cells.shape))
    statistics[0] = 20
    statistics[:, :, -1] = statistics[:, :, -1].cumsum(axis=1)
    evidence, order = cells.evidence(statistics), rng.permutation(4000)
    np.testing.assert_array_equal(cells.evidence(statistics[order]), evidence[order])
    assert evidence[0].mean() == pytest.approx(20, rel=0.1)
