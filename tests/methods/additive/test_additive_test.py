"""`additive_test` as a user sees it."""

import io
import itertools
import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from companion import additive_test
from companion.methods.additive import sweep


def mixed(n=120, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "dose": rng.lognormal(size=n),
            "age": rng.normal(size=n),
            "count": rng.poisson(2, size=n),
            "smoker": rng.random(n) < 0.3,
            "site": rng.choice(["$a_{", "b", "c", "d"], size=n),
            "grade": pd.Categorical(rng.choice(["low", "high"], n), ["low", "high"], ordered=True),
            "day": pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(rng.random(n), unit="D"),
            "nullable": pd.array(rng.integers(9, size=n), dtype="Int64"),
            "one": 1.0,
            "id": [f"row {i}" for i in range(n)],
        }
    )
    return frame, pd.Series(rng.normal(size=n))


def rejections(draw, datasets, **options):
    """The share of data sets rejected at 10%, by default and by permutation alone."""
    rng = np.random.default_rng(0)
    results = [
        additive_test(**draw(rng) | options, n_resamples=39, rng=rng) for _ in range(datasets)
    ]
    return np.mean(
        [[r.pvalue <= 0.1, r.scheme_pvalues["permutation"] <= 0.1] for r in results], axis=0
    )


def most(datasets):
    return stats.binom.isf(1e-3, datasets, 0.1) / datasets


def around(common, rng, p=10):
    return common[:, None] + rng.normal(size=(len(common), p)) / 2


def test_pvalue_against_enumeration():
    x, y = np.arange(10) < 4, np.array([1, 1, 1, 0, 1, 0, 0, 0, 0, 0])
    gaps = [abs(x[[*ones]].sum() - 1.6) for ones in itertools.combinations(range(10), 4)]
    exact = np.mean(np.array(gaps) >= abs(x @ y - 1.6) - 1e-9)
    result = additive_test(x, y, null="independence", n_resamples=19_999, rng=0)
    assert result.pvalue == pytest.approx(exact, abs=0.01)
    assert result.column_pvalues[0] == result.pvalue


def test_level_on_dependent_tied_columns_in_a_sorted_file():
    def draw(rng):
        return {"X": around(rng.normal(size=40), rng) > 0, "y": np.sort(rng.lognormal(size=40))}

    assert 0.03 < rejections(draw, 200, null="independence")[0] <= most(200)


def test_only_the_default_survives_unequal_variance():
    def draw(rng):
        common = rng.normal(size=80)
        return {"X": around(common, rng), "y": np.exp(common) * rng.normal(size=80)}

    default, permutation = rejections(draw, 100)
    assert default <= most(100) < permutation


@pytest.mark.parametrize("option", ["covariates", "strata", "clusters"])
def test_each_option_removes_its_confounding(option):
    def draw(rng):
        group = np.arange(90) // 6 if option != "covariates" else np.arange(90)
        common = rng.normal(size=90)[group]
        effect = rng.normal(size=90)[group] if option == "clusters" else common**2
        labels = common if option == "covariates" else group
        return {"X": around(common, rng), "y": 2 * effect + rng.normal(size=90), option: labels}

    assert rejections(draw, 60).max() <= most(60)
    assert rejections(draw, 15, **{option: None}).min() > 0.5


def test_level_with_far_more_cluster_level_columns_than_clusters():
    def draw(rng):
        cluster = np.repeat(np.arange(8), np.arange(1, 9))
        X, y = rng.normal(size=(8, 500))[cluster], rng.normal(size=8)[cluster]
        return {"X": X, "y": y, "clusters": cluster}

    assert rejections(draw, 40).max() <= most(40)


def test_familywise_error_beside_a_true_effect():
    rng, false = np.random.default_rng(0), []
    for _ in range(100):
        X = rng.normal(size=(60, 10))
        result = additive_test(X, 2 * X[:, 0] + rng.normal(size=60), n_resamples=39, rng=rng)
        assert result.column_pvalues[0] <= 0.05
        false.append(result.column_pvalues[1:].min() <= 0.1)
    assert np.mean(false) <= most(100)


@pytest.mark.parametrize(
    ("signal", "truncations", "sparsities"),
    [
        (lambda X: 4 * X[:, 0], {1}, {1, 2}),
        (lambda X: 2 * np.sin(7 * np.pi * X[:, 0]), {8, 16}, {1, 2}),
        (lambda X: X.sum(axis=1), {1}, {200}),
    ],
)
def test_the_winning_cell_describes_the_signal(signal, truncations, sparsities):
    rng = np.random.default_rng(0)
    X = rng.random((300, 200))
    result = additive_test(X, signal(X) + rng.normal(size=300), n_resamples=199, rng=rng)
    assert result.pvalue == 1 / 200
    assert result.truncation in truncations and result.sparsity in sparsities


@pytest.mark.parametrize("column", ["age", "count", "smoker", "site", "grade", "day", "nullable"])
def test_every_kind_of_column_is_found(column):
    X, noise = mixed()
    effect = (
        X[column] == X[column].min()
        if column in ("site", "smoker", "grade")
        else X[column].rank() / 60
    )
    result = additive_test(X, 2 * effect + noise, n_resamples=99, rng=0)
    assert result.to_frame().index[0] == column
    assert result.to_frame().pvalue.iloc[0] == result.pvalue == 0.01
    assert set(result.dropped) == {"one", "id"}


def test_default_contains_the_test_of_independence():
    X, y = mixed()
    default, plain = (
        additive_test(X, y, null=null, rng=1) for null in ("no_effect", "independence")
    )
    assert default.scheme_pvalues["permutation"] == plain.pvalue <= default.pvalue
    assert (plain.column_pvalues <= default.column_pvalues).all()


@settings(max_examples=15)
@given(st.integers(-290, 290), st.sampled_from([-1, 1]), st.floats(-100, 100), st.booleans())
def test_units_and_column_order_do_not_matter(exponent, sign, shift, adjusted):
    rng = np.random.default_rng(abs(exponent))
    X, (y, age) = rng.lognormal(size=(50, 20)), rng.normal(size=(2, 50))
    X[:, :5] = X[:, :5].round()
    order, scale = rng.permutation(20), sign * 10.0**exponent

    def run(X, y, age):
        return additive_test(X, y, covariates=age if adjusted else None, n_resamples=99, rng=0)

    before = run(X, y, age)
    # With covariates the origin of y matters: a positive y may be log-linear in them.
    after = run(
        (X[:, order] + shift) * scale, (y + shift * (not adjusted)) / scale, (age + shift) * scale
    )
    assert after.pvalue == before.pvalue
    assert after.statistic == pytest.approx(before.statistic, abs=1e-3)
    np.testing.assert_array_equal(after.column_pvalues, before.column_pvalues[order])


def test_blocks_and_batches_do_not_matter(monkeypatch):
    X, y = mixed()
    monkeypatch.setattr(sweep, "_DRAWN_AT_ONCE", 1200)
    whole = additive_test(X, y, n_resamples=99, rng=0)
    for name, value in [("_BATCH_RESPONSES", 1), ("_BLOCK_FUNCTIONS", 1), ("_STORED_FUNCTIONS", 0)]:
        monkeypatch.setattr(sweep, name, value)
        pieces = additive_test(X, y, n_resamples=99, rng=0)
        assert pieces.scheme_pvalues == whole.scheme_pvalues
        np.testing.assert_allclose(pieces.column_scores, whole.column_scores, atol=1e-4)


def test_tied_resamples_give_a_pvalue_of_one():
    # Wherever the single case falls, it is in one half of each balanced column.
    X = np.random.default_rng(0).permuted(np.tile(np.arange(40) % 2, (300, 1)), axis=1).T
    result = additive_test(X, np.arange(40) == 0, null="independence", rng=0)
    assert result.pvalue == result.column_pvalues.min() == 1


def test_a_column_that_is_also_a_covariate_is_dropped():
    X, y = mixed()
    result = additive_test(X, y, covariates=X[["dose"]], strata=X["site"], n_resamples=9)
    assert [*result.dropped] == ["dose", "site", "one", "id"]
    assert "'dose' (explained" in repr(result)


def test_responses_of_other_types_and_perfect_fits():
    X, _ = mixed()
    as_text = additive_test(X, np.where(X.age > 0, "ill", "well"), covariates=X["dose"], rng=0)
    as_flags = additive_test(X, (X.age > 0).tolist(), covariates=X["dose"], rng=0)
    assert as_text.statistic == pytest.approx(as_flags.statistic, rel=1e-3)
    assert additive_test(X, X["smoker"], rng=0).pvalue == 0.001


@pytest.mark.parametrize("kind", ["date", "period", "datetime64"])
def test_times_are_numbers(kind):
    days = pd.Series(pd.date_range("2020-01-01", periods=120))
    times = {"date": days.dt.date, "period": days.dt.to_period("D"), "datetime64": days}[kind]
    y = mixed()[1]
    expected = additive_test(np.arange(120), y, rng=0).statistic
    assert additive_test(times, y, rng=0).statistic == pytest.approx(expected, abs=1e-3)


def test_a_wild_value_does_not_switch_a_covariate_off():
    X, noise = mixed()
    wild = X.age.where(X.index > 0, 1e30)
    result = additive_test(X.age + X.dose / 10, 5 * X.age + noise, covariates=wild, rng=0)
    assert result.pvalue > 0.01


def test_memory_does_not_grow_with_the_table():
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(500, 8000), dtype=np.int8)
    tracemalloc.start()
    additive_test(X, rng.normal(size=500), n_resamples=19, rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.size * 8 / 2


def test_plot_keeps_labels_as_text():
    X, noise = mixed()
    X = X.rename(columns={"age": "$\\bad{$"})
    y = noise + X.iloc[:, 1] ** 2 + 2 * (X.site == "b") + X.day.rank() / 30
    figure = additive_test(X, y, rng=0).plot().figure
    figure.savefig(io.BytesIO(), dpi=30)
    assert {"$\\bad{$", "site", "day"} < {axes.get_xlabel() for axes in figure.axes}
    plt.close(figure)


def test_plot_on_given_axes():
    figure, ax = plt.subplots()
    result = additive_test(*mixed(), rng=0)
    assert result.plot(ax) is ax
    np.testing.assert_allclose(ax.images[0].get_array(), result.evidence / np.log(10))
    plt.close(figure)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_other_libraries_keep_their_labels(convert):
    X, noise = mixed()
    y, others = (noise + X.age).to_frame("y"), ["age", "count", "smoker", "site"]
    expected = additive_test(X[others], y.y, covariates=X["dose"], rng=0)
    found = additive_test(convert(X[others]), convert(y), covariates=convert(X[["dose"]]), rng=0)
    assert repr(found) == repr(expected)
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame())


@pytest.mark.parametrize("column", ["age", "site", "grade", "day", "nullable", "one"])
def test_being_missing_is_a_level(column):
    X, noise = mixed()
    absent = np.arange(120) % 3 == 0
    X[column] = X[column].mask(absent)
    X["empty"] = np.nan
    result = additive_test(X, noise + 2 * absent, missing="level", n_resamples=99, rng=0)
    assert result.to_frame().index[0] == column and result.pvalue == 0.01
    assert result.n == 120 and result.dropped["empty"] == "constant"
    figure = result.plot().figure
    figure.savefig(io.BytesIO(), dpi=20)
    plt.close(figure)


def test_missing_entries_of_an_array_do_not_hide_the_effect_of_the_others():
    rng = np.random.default_rng(0)
    X, absent = rng.normal(size=(200, 4)), rng.random((200, 4)) < 0.3
    y = X[:, 2] ** 2 + rng.normal(size=200)
    tables = np.where(absent, np.nan, X), np.ma.array(X, mask=absent)
    first, second = (additive_test(table, y, missing="level", rng=0) for table in tables)
    assert first.discoveries(0.01).index.tolist() == [2] and repr(first) == repr(second)


def spoiled(column, value):
    X = mixed()[0].astype({column: object} if isinstance(value, str) else {})
    X.loc[5, column] = value
    return {"X": X}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (spoiled("age", np.nan), "X column 'age' has a missing value .* row 5"),
        (spoiled("dose", np.inf), "X column 'dose' has infinity in row 5"),
        (spoiled("site", None), "X column 'site' has a missing value .* row 5"),
        (spoiled("nullable", pd.NA), "X column 'nullable' has a missing value .* row 5"),
        (spoiled("day", pd.NaT), "X column 'day' has a missing value .* row 5"),
        (spoiled("age", "n/a"), "X column 'age' must hold real numbers.* row 5"),
        ({"X": np.ma.masked_equal(np.arange(240).reshape(120, 2), 7)}, "column 1 .* row 3"),
        ({"X": np.ones((120, 2)) * 1j}, "real numbers"),
        ({"X": np.ones((120, 2))}, "no column left"),
        ({"X": np.ones((120, 2, 2))}, "2-D"),
        ({"X": np.eye(5), "y": np.arange(5)}, "too few rows"),
        ({"y": np.ones(120)}, "y is constant"),
        ({"y": np.r_[np.nan, np.arange(119)]}, "y has a missing value .* row 0"),
        ({"y": np.arange(119)}, "120 rows but y has 119"),
        ({"y": mixed()[1][::-1]}, "different indexes"),
        ({"y": mixed()[0].site}, "4 categories"),
        ({"y": np.ones((120, 2))}, "y must be 1-D"),
        ({"covariates": mixed()[1]}, "y is constant once"),
        ({"covariates": mixed()[0].id}, "covariates column 'id' has 120 categories"),
        ({"covariates": np.eye(120, 2000) + np.arange(120)[:, None]}, "6000 spline and dummy"),
        ({"strata": np.arange(120)}, "too few rows"),
        ({"strata": [None] + [1] * 119}, "strata has a missing value .* row 0"),
        ({"clusters": np.arange(120) % 3}, "too few clusters"),
        ({"clusters": "site"}, "one entry per row"),
        (spoiled("dose", np.inf) | {"missing": "level"}, "'dose' has infinity in row 5"),
        ({"y": np.r_[np.nan, np.arange(119)], "missing": "level"}, "y has a missing value"),
        ({"missing": "drop"}, "missing must be"),
        ({"null": "none"}, "null must be"),
        ({"n_resamples": 0}, "n_resamples"),
        ({"n_resamples": 10**9}, "n_resamples"),
    ],
)
def test_bad_input(change, message):
    X, y = mixed()
    with pytest.raises(ValueError, match=message):
        additive_test(**{"X": X, "y": y} | change)
