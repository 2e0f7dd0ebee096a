"""`coefficient_interval` as a user meets it."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import stats

from companion import coefficient_interval
from companion.regression import Parameter, null_point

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


def coverage(theta, n, runs, noise=None, **options):
    rng, hits = np.random.default_rng(0), 0
    for _ in range(runs):
        X, y = theta.sample(n, rng=rng)
        if noise:
            y = X @ np.append(theta.beta, theta.gamma) + noise(rng, X[:, 0])
        order = np.argsort(y)
        result = coefficient_interval(X[order], y[order], 0, **options)
        hits += result.low <= theta.beta <= result.high
    return hits / runs


def floor(runs):
    """The coverage below which a true rate of .95 is rejected at level 1e-3."""
    return stats.binom.ppf(1e-3, runs, 0.95) / runs


@pytest.mark.parametrize(
    ("theta", "noise"),
    [
        (point(300), None),
        (point(300, correlation=0.6), None),
        (point(300, k=10, entry=0.15, norm=0), None),
        (point(300), lambda rng, z: rng.standard_t(4, len(z))),
        (point(300, norm=0), lambda rng, z: z**2 * rng.standard_normal(len(z))),
        (point(20), lambda rng, z: z**2 * rng.standard_normal(len(z))),
    ],
)
def test_default_covers_on_files_sorted_by_y(theta, noise):
    assert coverage(theta, 200, 200, noise) >= floor(200)


def test_the_allowance_is_what_covers_under_the_least_favourable_construction():
    theta = null_point(point(400, k=0, norm=0), 0.3, np.arange(30))
    assert coverage(theta, 200, 100, sparsity=30) >= floor(100)
    assert coverage(theta, 200, 100, sparsity=0) < 0.6


def test_known_precision_covers_when_the_row_is_dense():
    theta = null_point(point(300, k=0, norm=0), 0.4, np.arange(299))
    assert coverage(theta, 100, 200, precision=theta.precision_row()) >= floor(200)


def test_length_is_near_that_of_least_squares_told_the_support():
    lengths = []
    for seed in range(100):
        X, y = point(500).sample(200, rng=seed)
        result = coefficient_interval(X, y, 0)
        lengths.append([result.high - result.low, 2 * t_interval(X[:, :5], y)[1]])
    ours, oracle = np.mean(lengths, axis=0)
    assert 0.8 * oracle < ours < 1.5 * oracle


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


@given(st.integers(0, 10**6), st.sampled_from([10, 60, 120]), st.integers(-100, 100))
def test_units_and_order_do_not_matter(seed, p, exponent):
    X, y = data(p=p, seed=seed)
    rng = np.random.default_rng(seed)
    units = 10.0 ** rng.uniform(-200, 200, p) * rng.choice([-1, 1], p)
    units[0] = abs(units[0])
    rows, columns = rng.permutation(len(y)), rng.permutation(p)
    moved = ((X + 1e3 * rng.standard_normal(p)) * units)[rows][:, columns]
    result = coefficient_interval(moved, (y[rows] + 50) * 10.0**exponent, np.argmin(columns))
    expected = numbers(coefficient_interval(X, y, 0))
    np.testing.assert_allclose(numbers(result) * units[0] / 10.0**exponent, expected, rtol=1e-7)


@given(st.integers(0, 10**6), st.sampled_from([0.5, 0.9, 0.99, 1 - 1e-9]), st.integers(0, 50))
def test_the_pvalue_is_alpha_at_each_end(seed, level, sparsity):
    X, y = data(seed=seed)
    result = coefficient_interval(X, y, 0, confidence_level=level, sparsity=sparsity)
    for end in (result.low, result.high):
        shifted = coefficient_interval(X, y - end * X[:, 0], 0, sparsity=sparsity)
        assert shifted.pvalue == pytest.approx(1 - level, rel=1e-5)


def test_the_interval_grows_with_the_sparsity_and_reports_its_default():
    X, y = data()
    default = coefficient_interval(X, y, 0)
    results = [coefficient_interval(X, y, 0, sparsity=s) for s in (0, default.sparsity, 30, 60)]
    assert results[0].bias_allowance == 0
    np.testing.assert_array_equal(numbers(results[1]), numbers(default))
    assert np.all(np.diff([result.high for result in results]) > 0)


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
    assert repeated.estimate == pytest.approx(result.estimate)


@pytest.mark.parametrize("p", [10, 60, 120])
@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 0), (np.float64, 1e3)])
def test_a_reproduced_column_is_refused(p, dtype, offset):
    X, y = frame(p=p)
    X = (X.assign(total=2 * X.x5 - X.x6 + X.x7) + offset).astype(dtype)
    with pytest.raises(ValueError, match=r"'total' is reproduced .*\('x5', 'x6', 'x7'\)"):
        coefficient_interval(X, y, "total")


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
    X, y = data(n=500, p=10_000)
    X = X.astype(dtype)
    X.flags.writeable = False
    tracemalloc.start()
    coefficient_interval(X, y, 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes


def test_the_plot_passes_through_the_reported_interval_and_keeps_labels_as_text():
    X, y = frame()
    result = coefficient_interval(X.rename(columns={"x0": r"$\oops{$"}), y, 0)
    ax = result.plot(Figure().subplots())
    ax.figure.draw_without_rendering()
    band = ax.collections[0].get_paths()[0].vertices
    ends = band[band[:, 0] == result.sparsity, 1]
    np.testing.assert_allclose([ends.min(), ends.max()], [result.low, result.high])
    assert r"$\oops{$" in ax.get_legend().get_texts()[0].get_text()
