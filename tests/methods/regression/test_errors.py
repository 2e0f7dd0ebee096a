"""Fixed effects, controls and robust errors, against explicit dummies and explicit deletion."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from companion import coefficient_interval


def panel(seed, units=20, periods=18, p=3):
    """An unbalanced panel whose noise grows with x0, and persists within a unit."""
    rng = np.random.default_rng(seed)
    unit, period = np.nonzero(rng.random((units, periods)) < rng.uniform(0.4, 1, (units, 1)))
    X = pd.DataFrame(rng.standard_normal((len(unit), p))).add_prefix("x")
    X["x0"] += rng.standard_normal(units)[unit] * period / 6
    y = X.x0 + X.x1 + rng.standard_normal(units)[unit] * period + X.x0 * rng.normal(size=len(unit))
    return X.assign(unit=pd.Categorical(unit), period=[f"t{t}" for t in period]), y


def dummies(X):
    return pd.get_dummies(X, drop_first=True, dtype=float)


def slope(X, y):
    return np.linalg.lstsq(np.column_stack([X, np.ones(len(X))]), y)[0][0]


def ends(result):
    return [result.low, result.high]


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.sampled_from([6, 30]), st.sampled_from([10, 18]))
def test_absorbed_factors_give_what_their_dummies_do(seed, units, periods):
    X, y = panel(seed, units, periods)
    absorbed = coefficient_interval(X, y, "x0", controls=["unit", "period"])
    assert absorbed.estimate == pytest.approx(slope(dummies(X), y))
    if 2 * dummies(X).shape[1] <= len(X):
        assert ends(absorbed) == pytest.approx(ends(coefficient_interval(dummies(X), y, "x0")))


def test_a_column_that_the_factors_determine_is_refused():
    X, y = panel(0)
    with pytest.raises(ValueError, match=r"'x0' is reproduced .*'unit'"):
        coefficient_interval(X.assign(x0=X.unit.astype(float) ** 2), y, "x0")


def test_a_categorical_column_gives_differences_from_its_first_level():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"arm": pd.Categorical(rng.choice(3, 90)).rename_categories([*"cab"])})
    y = pd.Series(rng.standard_normal(90))
    means, result = y.groupby(X.arm).mean(), coefficient_interval(X, y, "arm")
    assert result.column == ["arm[a]", "arm[b]"]
    assert result.estimate == pytest.approx([means.a - means.c, means.b - means.c])


@pytest.mark.parametrize("assumed", [{}, {"sparsity": 2}])
def test_controls_are_adjusted_for_exactly(assumed):
    X, y = panel(1, p=300)
    result = coefficient_interval(X, y, "x0", controls=["x7", "x8"], **assumed)
    assert result.controls[:4] == ("unit", "period", "x7", "x8")
    moved = X.assign(x0=X.x0 + 0.05 * X.x7), y + 0.1 * X.x8 + X.unit.astype(float)
    again = coefficient_interval(*moved, "x0", controls=["x7", "x8"], **assumed)
    assert ends(again) == pytest.approx(ends(result), abs=1e-4)


@pytest.mark.parametrize(
    ("kept", "units", "tolerance"),
    [([], 20, 1e-6), (["unit"], 20, 1e-6), (["unit", "period"], 12, 0.05)],
)
def test_the_clustered_error_is_the_jackknife(kept, units, tolerance):
    """A factor that is absorbed and crosses the clusters enters only through its leverages."""
    X, y = panel(2, units)
    table = X[["x0", "x1", "x2", *kept]]
    wide = dummies(table)
    changes = [slope(wide[X.unit != g], y[X.unit != g]) - slope(wide, y) for g in range(units)]
    result = coefficient_interval(table, y, "x0", clusters=X.unit)
    assert result.standard_error == pytest.approx(np.linalg.norm(changes), rel=tolerance)


def test_few_treated_clusters_give_few_degrees_of_freedom():
    rng, clusters = np.random.default_rng(0), np.arange(400) // 10
    result = coefficient_interval(clusters < 3, rng.normal(size=400), 0, clusters=clusters)
    weights = np.where(np.arange(40) < 3, 1 / 3, 1 / 37) ** 2
    df = weights.sum() ** 2 / (weights @ weights)
    assert result.high - result.estimate == pytest.approx(
        stats.t.isf(0.025, df) * result.standard_error
    )


def test_two_groups_get_the_larger_of_the_pooled_and_about_the_separate_error():
    noise, small = np.random.default_rng(0).standard_normal(400), np.arange(400) < 40
    for spread, equal_var, tolerance in ((5, False, 0.03), (0.2, True, 1e-9)):
        y = noise * np.where(small, spread, 1)
        result = coefficient_interval(small, y, 0)
        t = stats.ttest_ind(y[small], y[~small], equal_var=equal_var).statistic
        assert result.estimate / result.standard_error == pytest.approx(t, rel=tolerance)


def test_a_rare_outcome_that_does_not_occur_among_the_treated_leaves_doubt():
    """No case among 10 rows is compatible with a risk of .25 (exact binomial bound: .31)."""
    rows = np.arange(2000)
    result = coefficient_interval(rows < 10, rows >= 1990, 0)
    assert 0.2 < result.high < stats.binomtest(0, 10).proportion_ci().high


def test_random_effects_keep_the_few_degrees_of_freedom():
    rng, clusters = np.random.default_rng(0), np.arange(100) // 5
    X = np.column_stack([clusters < 2, rng.standard_normal((100, 150))])
    result = coefficient_interval(X, rng.normal(size=100), 0, clusters=clusters, max_share=0)
    assert result.method == "random effects"
    assert result.high - result.low > 2 * stats.t.isf(0.025, 3) * result.standard_error
