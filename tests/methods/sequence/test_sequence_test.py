import io
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from scipy import integrate, special, stats

from companion import sequence_test

EXACT = ["chi2", "chi_p", "chi_plus", "linear", "supremum", "higher_criticism"]
COMBINED = ["adaptive", "sparse", "smooth"]


def run(x, method, sigma=1):
    options = {"method": method, "ordered": method == "adaptive", "correlation": "independent"}
    return sequence_test(x, sigma=sigma, p=3 if method == "chi_p" else None, **options)


def chain(n, rho):
    return rho ** abs(np.subtract.outer(range(n), range(n)))


@pytest.mark.parametrize("method", EXACT)
def test_exact_methods_have_uniform_null_p_values(method):
    rows = np.random.default_rng(1).standard_normal((300, 12))
    assert stats.kstest([run(row, method).pvalue for row in rows], "uniform").pvalue > 1e-3


@pytest.mark.parametrize("method", COMBINED)
def test_combinations_are_valid_and_not_wasteful(method):
    rows = np.random.default_rng(2).standard_normal((3000, 100))
    pvalues = np.array([run(row, method).pvalue for row in rows])
    for alpha in (0.05, 0.2, 0.5):
        assert 0.4 * alpha < (pvalues <= alpha).mean() < alpha + 3 * math.sqrt(alpha / 3000)


def test_adaptive_p_value_follows_its_definition():
    x = np.array([0.3, -2.2, 0.8, 1.9, -0.5, 2.4, 0.2, -1.7, 0.1])
    order = np.sort(2 * stats.norm.sf(np.abs(x)))
    shares = np.array([1, 1 / 2, 1 / 3, 1 / 4]) / (25 / 12) / 3
    sizes = np.array([1, 2, 4, 8])
    pvalues = np.r_[
        stats.chi2.sf(x @ x, 9),
        stats.beta.cdf(order[sizes - 1], sizes, 10 - sizes),
        stats.chi2.sf(np.cumsum(x**2)[sizes - 1], sizes),
    ]
    expected = (1 - (1 - pvalues) ** (1 / np.r_[1 / 3, shares, shares])).min()
    assert run(x, "adaptive").pvalue == pytest.approx(expected, rel=1e-10)
    unordered = (1 - (1 - pvalues[:5]) ** (1 / np.r_[1 / 2, 1.5 * shares])).min()
    assert sequence_test(x, sigma=1, correlation="independent").pvalue == pytest.approx(unordered)
    assert sequence_test(x, sigma=1, correlation=np.eye(9)).pvalue == pytest.approx(unordered)
    assert sequence_test(x, sigma=1).independent_pvalue == pytest.approx(unordered)


@pytest.mark.parametrize(
    ("family", "where", "amplitude"),
    [("dense", slice(None), 0.5), ("sparse", [7000], 9), ("smooth", slice(60), 2)],
)
def test_the_component_names_the_strongest_test(family, where, amplitude):
    x = np.random.default_rng(3).standard_normal(12_000)
    x[where] += amplitude
    result = run(x, "adaptive")
    assert result.pvalue < 1e-6 and result.component.startswith(family)


@pytest.mark.parametrize("method", COMBINED + ["chi2", "chi_p", "supremum", "higher_criticism"])
@pytest.mark.parametrize("x", [0.4, 3, 29, 31, 500, 1e20])
def test_one_observation_gives_the_two_sided_normal_p_value(method, x):
    expected = math.log(2) + special.log_ndtr(-x)
    assert run([x], method).log_pvalue == pytest.approx(expected, rel=1e-6)


def simes(x):
    return stats.false_discovery_control(2 * stats.norm.sf(np.abs(x))).min()


@given(st.lists(st.floats(-35, 35), min_size=1, max_size=30))
def test_the_default_is_the_least_adjusted_p_value_of_benjamini_and_hochberg(x):
    assert sequence_test(x, sigma=1).pvalue == pytest.approx(simes(x), rel=1e-9, abs=0)


def test_order_under_any_correlation_adds_simes_on_the_first_entries():
    x = np.array([2.0, -3.3, 0.8, 1.9, -0.5, 0.4, 0.2, -1.7])
    pvalues = np.array([simes(x), simes(x[:1]), simes(x[:2]), simes(x[:4])])
    expected = (1 - (1 - pvalues) ** (22 / np.array([11, 6, 3, 2]))).min()
    result = sequence_test(x, sigma=1, ordered=True)
    assert result.pvalue == pytest.approx(expected)
    assert result.component == "smooth: Simes on the first 2"


@pytest.mark.parametrize("correlation", [None, "independent"])
def test_the_order_of_the_rows_plays_no_part(correlation):
    z = np.random.default_rng(4).standard_normal(500)
    plain, ranked = (
        sequence_test(x, sigma=1, correlation=correlation) for x in (z, z[np.argsort(-abs(z))])
    )
    assert ranked.pvalue == pytest.approx(plain.pvalue)


@pytest.mark.parametrize("rank", [2, 30])
def test_correlated_noise_fools_only_the_claim_of_independence(rank):
    rng = np.random.default_rng(rank)
    loadings = rng.standard_normal((30, rank)) + rng.choice([-1, 1], (30, 1))
    loadings /= np.linalg.norm(loadings, axis=1, keepdims=True)
    matrix, rows = loadings @ loadings.T, rng.standard_normal((2000, rank)) @ loadings.T

    def size(field="pvalue", **options):
        return np.mean([getattr(sequence_test(z, sigma=1, **options), field) <= 0.1 for z in rows])

    limit = 0.1 + 3.7 * math.sqrt(0.09 / len(rows))
    assert size("independent_pvalue") > limit
    assert 0.03 < size() < limit
    assert 0.03 < size(correlation=matrix, ordered=True) < limit


@pytest.mark.parametrize("method", ["chi2", "linear"])
def test_weighted_sums_under_a_matrix_match_raw_simulation(method):
    matrix, weights = chain(6, -0.7), np.arange(1.0, 7)
    x = np.array([1.1, -0.2, 0.9, 1.8, -1.0, 1.5])
    draws = np.random.default_rng(5).standard_normal((400_000, 6)) @ np.linalg.cholesky(matrix).T
    power = 2 if method == "chi2" else 1
    null, seen = draws**power @ weights, x**power @ weights
    result = sequence_test(x, sigma=1, correlation=matrix, method=method, weights=weights)
    assert result.pvalue == pytest.approx((null > seen).mean(), abs=0.003)
    assert result.statistic == pytest.approx((seen - null.mean()) / null.std(), abs=0.015)


@pytest.mark.parametrize("method", ["chi2", "supremum", "smooth"])
@pytest.mark.parametrize("height", [0.5, 4, 25])
def test_copies_of_one_estimate_count_once(method, height):
    signs = np.array([1, -1]) if method == "smooth" else np.array([1, -1, 1, 1, -1])
    options = {"correlation": np.outer(signs, signs), "method": method}
    result = sequence_test(height * signs, sigma=1, **options)
    assert result.pvalue == pytest.approx(2 * stats.norm.sf(height), rel=1e-7, abs=0)


@pytest.mark.parametrize("height", [2.5, 6, 20])
def test_the_maximum_is_bounded_along_the_strongest_tree(height):
    def newly(rho):
        """P(|Y| > height, |X| <= height), by quadrature."""
        scale = math.sqrt(1 - rho**2)

        def density(y):
            inside = special.ndtr((np.array([-height, height]) - rho * y) / scale)
            return 2 * stats.norm.pdf(y) * (inside[1] - inside[0])

        return integrate.quad(density, height, height + 8, epsabs=0)[0]

    matrix = np.array([[1, 0.855, -0.95], [0.855, 1, -0.9], [-0.95, -0.9, 1]])
    result = sequence_test([0, height, 0], sigma=1, correlation=matrix, method="supremum")
    expected = 2 * stats.norm.sf(height) + newly(0.95) + newly(0.9)
    assert result.pvalue == pytest.approx(expected, rel=1e-6, abs=0)


def test_a_rounded_singular_matrix_is_accepted():
    table = np.random.default_rng(6).standard_normal((10, 200))
    matrix = np.corrcoef(table, rowvar=False)
    exact, rounded = (
        sequence_test(2 * table[0], sigma=1, correlation=m, method="chi2").pvalue
        for m in (matrix, matrix.round(2))
    )
    assert exact < rounded < 1.3 * exact


def test_degrees_of_freedom_give_the_t_test():
    result = sequence_test([-9.0, 1.0], sigma=[2.0, 1.0], df=[4, 30])
    assert result.pvalue == pytest.approx(4 * stats.t.sf(4.5, 4))
    assert result.scores[0] < 0


@pytest.mark.parametrize(
    ("n", "count", "height", "signal"),
    [
        (30, 3, 6, "few large"),
        (30, 1, 1e9, "few large"),
        (10_000, 20, 5, "few large"),
        (100, 100, 1.5, "many small"),
        (10_000, 5000, 0.8, "many small"),
        (1000, 200, 7, "many large"),
    ],
)
def test_the_signal_is_described(n, count, height, signal):
    rows = np.random.default_rng(7).standard_normal((20, n))
    rows[:, :count] += height
    assert sum(sequence_test(row, sigma=1).signal == signal for row in rows) >= 18


def test_no_signal_is_not_described():
    quiet = sequence_test(stats.norm.ppf(np.arange(0.5, 50) / 50), sigma=1)
    assert quiet.signal == "unclear" and "signal" not in repr(quiet)


def test_the_text_says_what_was_assumed():
    x = np.full(40, 1.6)
    default, independent = (sequence_test(x, sigma=1, correlation=c) for c in (None, "independent"))
    assert "any correlation" in repr(default) and f"{independent.pvalue:.3g}" in repr(default)
    assert "assumes independent" in repr(sequence_test(x, sigma=1, method="chi2"))
    assert "given correlation" in repr(sequence_test(x, sigma=1, correlation=chain(40, 0.5)))
    assert "order of the rows" in repr(sequence_test(x, sigma=1, method="smooth"))
    assert "p < 1e-300" in repr(sequence_test([99], sigma=1))


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_tables_of_any_library_give_the_same_result(library):
    module = pytest.importorskip(library)
    table = module.table if library == "pyarrow" else module.DataFrame
    x, sigma, matrix = [3.0, -1.0, 4.0], [1.0, 2.0, 1.5], chain(3, 0.6)
    found = sequence_test(
        table({"x": x}),
        sigma=table({"se": sigma})["se"],
        df=table({"df": [5, 6, 7]}),
        correlation=table(dict(zip("abc", matrix, strict=True))),
    )
    assert found == sequence_test(x, sigma=sigma, df=[5, 6, 7], correlation=matrix)


def test_labels_reach_the_table_and_the_picture_as_text():
    x = pd.Series([8.0, -1.0, 0.5], index=["$\\bad{$", "b", "b"])
    result = sequence_test(x, sigma=2, correlation=pd.DataFrame(chain(3, 0.5), x.index, x.index))
    x.iloc[0] = 0
    frame = result.to_frame()
    assert frame.index.equals(x.index) and frame["estimate"].tolist() == [8, -1, 0.5]
    np.testing.assert_allclose(frame["pvalue"], 2 * stats.norm.sf([4, 0.5, 0.25]))
    ax = Figure().subplots()
    assert result.plot(ax) is ax and [text.get_text() for text in ax.texts] == [x.index[0]]
    assert ax.lines[-1].get_ydata().tolist() == [4, 0.5, 0.25]
    ax.figure.savefig(io.BytesIO())


def test_higher_criticism_is_continuous_where_it_moves_to_logarithms():
    below, above = (run([x, x, 1, 0, 2, 1], "higher_criticism") for x in (30, 30 + 1e-12))
    assert below.log_pvalue == pytest.approx(above.log_pvalue, rel=1e-10)


@settings(max_examples=150)
@given(
    st.lists(st.floats(-5, 5) | st.floats(-1e25, 1e25), min_size=1, max_size=9),
    st.sampled_from(EXACT + COMBINED),
    st.integers(-300, 300),
)
def test_results_are_proper_and_free_of_units(x, method, power):
    result = run(x, method)
    assert 0 <= result.pvalue <= 1 and -math.inf < result.log_pvalue <= 0
    assert result.method == method
    scaled = run(np.array(x) * 2.0**power, method, sigma=np.full(len(x), 2.0**power))
    assert scaled.log_pvalue == pytest.approx(result.log_pvalue, rel=1e-6, abs=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": [1, np.nan]}, "x has a missing value .* row 1"),
        ({"x": []}, "x is empty"),
        ({"x": [[1, 2]]}, "1-D"),
        ({"x": ["a", "b"]}, "real numbers"),
        ({"sigma": 0}, "sigma must be above 0"),
        ({"sigma": [1, 2, 3]}, "sigma must be one number or 2"),
        ({"sigma": 1e-320}, "check the units"),
        ({"method": "best"}, "method must be one of"),
        ({"weights": [1, 2]}, "weights apply"),
        ({"method": "chi_p"}, "p must be given"),
        ({"df": 0}, "df must be a positive"),
        ({"df": 5, "sigma": 2, "correlation": "independent"}, "one estimate"),
        ({"ordered": "no"}, "True or False"),
        ({"ordered": True, "method": "chi2"}, "ordered applies"),
        ({"correlation": "none"}, "'independent' or a matrix"),
        ({"correlation": 0.5}, r"shape \(2, 2\)"),
        ({"correlation": [[4, 1], [1, 4]]}, "covariance"),
        ({"correlation": [[1, 2], [2, 1]]}, "outside -1 to 1"),
        ({"correlation": [[1, 0], [0.5, 1]]}, "not symmetric"),
        ({"correlation": [[1, np.nan], [np.nan, 1]]}, "missing value"),
        ({"x": [1, 2, 3], "correlation": 1.9 * np.eye(3) - 0.9}, "negative eigenvalue -0.8"),
        ({"correlation": chain(2, 0.5), "method": "sparse"}, "needs independent"),
        ({"correlation": chain(2, -1), "method": "linear"}, "no variance"),
        ({"correlation": pd.DataFrame(np.eye(2), columns=[1, 0])}, "another order"),
        ({"x": pd.Series([1, 2]), "correlation": pd.DataFrame(np.eye(2), [1, 0], [1, 0])}, "index"),
        ({"p": 3}, "p must be given"),
        ({"x": pd.Series([1, 2]), "sigma": pd.Series([1, 2], index=[1, 0])}, "different indexes"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        sequence_test(**{"x": [1, 2], "sigma": 1, **arguments})
