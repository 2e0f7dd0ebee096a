"""`coefficient_interval` as a user meets it."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats

from companion import coefficient_interval
from companion.regression import Parameter

NUMBERS = ("estimate", "low", "high", "standard_error", "bias_allowance")


def point(p, k=4, entry=0.5, norm=1.0, correlation=0.0):
    signs = (-1.0 if correlation else 1.0) ** np.arange(p - 1)
    pi = entry * signs * (np.arange(p - 1) < k)
    return Parameter(beta=1, pi=pi, gamma=pi + norm / p**0.5, correlation=correlation)


def data(n=80, p=120, seed=0):
    return point(p, entry=0.8).sample(n, rng=seed)


def frame(n=80, p=120):
    X, y = data(n, p)
    rows = [f"r{i}" for i in range(n)]
    return pd.DataFrame(X, rows, [f"x{j}" for j in range(p)]), pd.Series(y, rows)


def numbers(result):
    return np.array([getattr(result, name) for name in NUMBERS])


def t_interval(X, y):
    design = np.column_stack([X, np.ones(len(y))])
    coefficients, squares, rank, _ = np.linalg.lstsq(design, y)
    df = len(y) - rank
    error = np.sqrt(squares[0] / df * np.linalg.inv(design.T @ design)[0, 0])
    return coefficients[0], stats.t.isf(0.025, df) * error


@pytest.mark.parametrize(
    ("p", "options", "method"),
    [
        (40, {}, "least squares"),
        (41, {}, "random effects"),
        (78, {}, "random effects"),
        (60, {"sparsity": 1}, "selection"),
        (60, {"sparsity": 20}, "least squares"),
        (79, {"sparsity": 20}, "selection"),
    ],
)
def test_the_method_depends_on_the_sizes_and_not_on_the_values(p, options, method):
    for theta in (point(p, k=0, norm=0), point(p, k=p, entry=1), point(p, norm=30)):
        assert coefficient_interval(*theta.sample(80, rng=0), 0, **options).method == method


@given(st.integers(0, 10**6), st.integers(1, 25))
def test_few_columns_contain_the_classical_t_interval(seed, p):
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((60, p)) + 3, rng.standard_normal(60)
    result, (estimate, half_width) = coefficient_interval(X, y, 0), t_interval(X, y)
    assert (result.method, result.bias_allowance) == ("least squares", 0)
    assert result.estimate == pytest.approx(estimate, abs=1e-10)
    assert half_width * (1 - 1e-9) <= result.high - result.estimate < 2 * half_width


def test_a_sparse_known_row_gives_least_squares_on_its_support():
    X, y = frame()
    factor = point(120, entry=0.8).factor()[:-1]
    order = np.roll(np.arange(120), 1)  # the factor lists Z last
    matrix = pd.DataFrame(np.linalg.inv((factor @ factor.T)[np.ix_(order, order)]), X.columns)
    matrix = matrix.set_axis(X.columns, axis=1)
    expected = t_interval(X.iloc[:, :5].to_numpy(), y)[0]
    for precision in (matrix.iloc[::-1, ::-1], matrix.to_numpy(), matrix.x0.iloc[::-1]):
        result = coefficient_interval(X, y, "x0", precision=precision)
        assert result.estimate == pytest.approx(expected)
        assert (result.sparsity, result.bias_allowance) == (4, 0)


@settings(max_examples=25)
@given(
    st.integers(0, 10**6),
    st.sampled_from([10, 60, 120]),
    st.sampled_from([0, 0.6]),
    st.integers(-100, 100),
)
def test_units_and_order_do_not_matter(seed, p, correlation, exponent):
    X, y = point(p, entry=0.8, correlation=correlation).sample(80, rng=seed)
    rng = np.random.default_rng(seed)
    units = 10.0 ** rng.uniform(-200, 200, p) * rng.choice([-1, 1], p)
    units[0] = abs(units[0])
    rows, columns = rng.permutation(len(y)), rng.permutation(p)
    moved = ((X + 1e3 * rng.standard_normal(p)) * units)[rows][:, columns]
    result = coefficient_interval(moved, (y[rows] + 50) * 10.0**exponent, np.argmin(columns))
    expected = numbers(coefficient_interval(X, y, 0))
    np.testing.assert_allclose(numbers(result) * units[0] / 10.0**exponent, expected, atol=1e-4)


@settings(max_examples=25)
@given(
    st.integers(0, 10**6),
    st.sampled_from([0.5, 0.9, 0.99, 1 - 1e-9]),
    st.sampled_from([{}, {"max_share": 0.3}, {"sparsity": 0}, {"sparsity": 9}]),
)
def test_the_pvalue_is_alpha_at_each_end(seed, level, assumed):
    X, y = data(seed=seed)
    options = {"confidence_level": level, **assumed}
    result = coefficient_interval(X, y, 0, **options)
    for end in (result.low, result.high):
        shifted = coefficient_interval(X, y - end * X[:, 0], 0, **options)
        assert shifted.pvalue == pytest.approx(1 - level, rel=1e-3)


@pytest.mark.parametrize(
    ("name", "values"), [("sparsity", (0, 6, 30, 60)), ("max_share", (0, 0.01, 0.1, 0.8))]
)
def test_the_interval_grows_as_less_is_assumed(name, values):
    X, y = data(p=400)
    results = [coefficient_interval(X, y, 0, **{name: value}) for value in values]
    assert [getattr(result, name) for result in results] == list(values)
    assert np.all(np.diff([result.high - result.low for result in results]) > 0)


def test_the_default_states_its_assumption_and_can_be_asked_for():
    X, y = data()
    default = coefficient_interval(X, y, 0)
    assert "unselected columns explain at most 80% of" in repr(default)
    again = coefficient_interval(X, y, 0, max_share=default.max_share)
    np.testing.assert_array_equal(numbers(again), numbers(default))
    assert "at most 3 other columns" in repr(coefficient_interval(X, y, 0, sparsity=3))


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_polars_and_pyarrow_keep_their_labels(convert):
    X, y = (part.reset_index(drop=True) for part in frame())
    X["site"], groups = list("abcd") * 20, pd.DataFrame({"g": np.arange(80) // 4})
    wanted = coefficient_interval(X, y, ["x0", "site"], controls="x9", clusters=groups.g)
    found = coefficient_interval(
        convert(X),
        convert(y.to_frame("y")),
        ["x0", "site"],
        controls="x9",
        clusters=convert(groups),
    )
    pd.testing.assert_frame_equal(found.to_frame(), wanted.to_frame())
    assert found.column == ["x0", "site[b]", "site[c]", "site[d]"]


def test_a_single_column_may_be_a_vector():
    X, y = frame()
    slope = stats.linregress(X.x0, y).slope
    for column in (X.x0, X.x0.to_numpy(), X.x0.tolist()):
        assert coefficient_interval(column, y, 0).estimate == pytest.approx(slope)


@pytest.mark.parametrize("p", [10, 60, 120])
def test_a_list_matches_separate_calls(p):
    X, y = frame(p=p)
    table = coefficient_interval(X, y, ["x3", 0, -1]).to_frame()
    assert list(table.index) == ["x3", "x0", f"x{p - 1}"]
    for label, row in table.iterrows():
        alone = coefficient_interval(X, y, label)
        np.testing.assert_allclose(row[list(NUMBERS)].to_numpy(float), numbers(alone), rtol=1e-9)


@pytest.mark.parametrize("p", [10, 120])
def test_constant_and_repeated_columns_are_harmless(p):
    X, y = frame(p=p)
    rounded = np.where(np.arange(len(y)) % 2, 0.3, 0.1 + 0.2)
    result = coefficient_interval(X.assign(one=1, rounded=rounded), y, "x0")
    assert result.dropped == ("one", "rounded")
    assert "'one', 'rounded'" in repr(result)
    np.testing.assert_allclose(numbers(result), numbers(coefficient_interval(X, y, "x0")))
    repeated = coefficient_interval(X.assign(again=3 * X.x1), y, "x0")
    assert repeated.estimate == pytest.approx(result.estimate, abs=result.standard_error / 10)


@pytest.mark.parametrize("p", [10, 60, 120])
@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 0), (np.float64, 1e3)])
def test_a_reproduced_column_is_refused(p, dtype, offset):
    X, y = frame(p=p)
    X = (X.assign(total=2 * X.x5 - X.x6 + X.x7) + offset).astype(dtype)
    with pytest.raises(ValueError, match=r"'total' is reproduced .*\('x5', 'x6', 'x7'\)"):
        coefficient_interval(X, y, "total")


def test_a_total_of_many_columns_is_refused_while_there_are_rows_to_see_it():
    X, y = frame(p=60)
    with pytest.raises(ValueError, match="'total' is reproduced"):
        coefficient_interval(X.assign(total=X.sum(axis=1)), y, "total")


@pytest.mark.parametrize("p", [10, 120])
def test_a_full_set_of_dummies_is_refused_only_as_the_target(p):
    X, y = frame(p=p)
    X = X.join(pd.get_dummies(pd.Series(np.arange(len(y)) % 8, X.index), prefix="site"))
    assert np.isfinite(coefficient_interval(X, y, "x0").high)
    with pytest.raises(ValueError, match="'site_2' is reproduced"):
        coefficient_interval(X, y, "site_2")


@pytest.mark.parametrize("p", [10, 120])
def test_an_exact_fit_is_recovered(p):
    X, _ = data(p=p)
    result = coefficient_interval(X, 2 * X[:, 0] - X[:, 7], [0, 8])
    assert np.all((result.low <= [2, 0]) & (result.high >= [2, 0]))
    assert np.all(result.high - result.low < 1e-9)
    assert 0 < result.pvalue[0] < 1e-100 < 0.05 < result.pvalue[1]


@given(st.integers(0, 10**6), st.integers(3, 30), st.integers(1, 40))
def test_small_tied_tables_give_an_interval_or_a_reason(seed, n, p):
    rng = np.random.default_rng(seed)
    X, y = rng.random((n, p)) < rng.random(p), rng.integers(0, 3, n)
    try:
        result = coefficient_interval(X, y, 0)
    except ValueError as error:
        assert any(cause in str(error) for cause in ("constant", "reproduced", "at least"))
    else:
        assert np.isfinite(numbers(result)).all() and 0 < result.pvalue <= 1
        assert result.low <= result.estimate <= result.high


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: {"X": X.assign(x0=2.0)}, "'x0' is constant"),
        (lambda X, y: {"X": X.assign(x9=X.x9.drop("r4"))}, "'x9' has a missing .* row 'r4'"),
        (lambda X, y: {"y": y.replace(y.r2, np.inf)}, "y has infinity in row 'r2'"),
        (lambda X, y: {"y": 0 * y}, "y is constant"),
        (lambda X, y: {"y": y.iloc[1:]}, "80 rows but y has 79"),
        (lambda X, y: {"y": y.iloc[::-1]}, "different indexes"),
        (lambda X, y: {"X": X.iloc[:6], "y": y.iloc[:6]}, "at least 10 rows"),
        (lambda X, y: {"column": "dose"}, "no column 'dose'"),
        (lambda X, y: {"column": []}, "empty list"),
        (lambda X, y: {"confidence_level": 95}, "confidence_level"),
        (lambda X, y: {"sparsity": -1}, "sparsity"),
        (lambda X, y: {"sparsity": 2, "precision": np.eye(120)}, "not both"),
        (lambda X, y: {"sparsity": 2, "max_share": 0.5}, "max_share or sparsity, not both"),
        (lambda X, y: {"max_share": 80}, "max_share must be at least 0 and at most 1"),
        (lambda X, y: {"controls": ["x1", "x0"]}, "'x0' is given both"),
        (lambda X, y: {"controls": "age"}, "no column 'age'"),
        (lambda X, y: {"controls": X.columns[1:]}, "controls use up 80 of the 80 rows"),
        (lambda X, y: {"X": X.assign(x1=2 * X.x0), "controls": "x1"}, r"reproduced .*'x1'"),
        (lambda X, y: {"y": X.x1 + 1, "controls": "x1"}, "y is reproduced by the controls"),
        (lambda X, y: {"X": X.assign(name=X.index)}, "'name' has 80 levels in 80 rows"),
        (lambda X, y: {"X": X.assign(x3=[1.5] * 79 + ["n/a"])}, "'x3' must hold real numbers"),
        (lambda X, y: {"X": X.assign(site=["a", None] * 40)}, "'site' has a missing .* 'r1'"),
        (lambda X, y: {"X": X.assign(x1=["a", "b"] * 40), "precision": np.eye(120)}, "numeric X"),
        (lambda X, y: {"clusters": "x3"}, "clusters must have one entry per row"),
        (lambda X, y: {"clusters": [1] * 80}, "at least two"),
        (lambda X, y: {"clusters": [1, np.nan] * 40}, "clusters has a missing value"),
        (lambda X, y: {"precision": np.eye(3)}, "precision must have shape"),
        (lambda X, y: {"precision": -np.eye(120)}, "positive on the diagonal"),
        (lambda X, y: {"precision": pd.DataFrame(np.eye(120))}, "labelled by the columns"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    X, y = frame()
    with pytest.raises(ValueError, match=message):
        coefficient_interval(**({"X": X, "y": y, "column": "x0"} | change(X, y)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_table_is_neither_copied_nor_changed(dtype):
    X, y = data(n=200, p=10_000)
    X = X.astype(dtype)
    X.flags.writeable = False
    tracemalloc.start()
    coefficient_interval(X, y, 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes


@pytest.mark.parametrize("assumed", [{"max_share": 0.37}, {"sparsity": 7}])
def test_the_plot_passes_through_the_reported_interval_and_keeps_labels_as_text(assumed):
    X, y = frame()
    result = coefficient_interval(X.rename(columns={"x0": r"$\oops{$"}), y, 0, **assumed)
    ax = result.plot(Figure().subplots())
    ax.figure.draw_without_rendering()
    band = ax.collections[0].get_paths()[0].vertices
    ends = band[band[:, 0] == next(iter(assumed.values())), 1]
    np.testing.assert_allclose([ends.min(), ends.max()], [result.low, result.high])
    assert r"$\oops{$" in ax.get_legend().get_texts()[0].get_text()
