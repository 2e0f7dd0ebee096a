import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from companion.additive.statistics import (
    DENSE,
    Scan,
    conditional_mean,
    dense_statistic,
    energies,
    thresholded_statistic,
)


def mpmath_mean(d, r):
    half, start = mpmath.mpf(d) / 2, (d + mpmath.mpf(r) ** 2) / 2
    return float(2 * mpmath.gammainc(half + 1, start) / mpmath.gammainc(half, start))


def by_definition(x, n, d, r):
    energy = [n * sum(float(v) ** 2 for v in column[:d]) for column in x.T]
    if r == DENSE:
        return sum(e - d for e in energy)
    return sum(e - mpmath_mean(d, r) for e in energy if e >= d + r * r)


@pytest.mark.parametrize("d", [1, 2, 17, 4000])
@pytest.mark.parametrize("r", [0, 0.5, 3, 80])
def test_conditional_mean_against_mpmath(d, r):
    assert conditional_mean(d, r) == pytest.approx(mpmath_mean(d, r), rel=1e-10)


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.integers(1, 6), st.just(DENSE) | st.floats(0, 4)), min_size=1),
    st.integers(1, 12),
    st.floats(1e-3, 1e9),
)
def test_scan_against_the_definition(cells, p, n):
    x = np.random.default_rng(p).normal(size=(2, 1, 6, p)) * 1.5 / np.sqrt(n)
    expected = [[[by_definition(one[0], n, d, r) for d, r in cells]] for one in x]
    np.testing.assert_allclose(Scan(*zip(*cells, strict=True))(x, n=n), expected, atol=1e-8)


def test_single_statistics_by_hand():
    x = [[1, 0, 2], [1, 0.5, 0], [9, 9, 9]]
    np.testing.assert_allclose(energies(x, n=2, d=2), [4, 0.5, 8])
    assert dense_statistic(x, n=2, d=2) == 12.5
    # chi2_2 is exponential with mean 2, so alpha is the threshold plus 2.
    assert thresholded_statistic(x, n=2, d=2, r=1) == pytest.approx((4 - 5) + (8 - 5))


def test_null_mean_is_zero():
    x = np.random.default_rng(0).normal(size=(20_000, 4, 10)) / 5
    values = Scan([1, 4, 4], [1, 2, DENSE])(x, n=25)
    assert (abs(values.mean(axis=0)) < 4 * values.std(axis=0) / np.sqrt(len(x))).all()


def test_float32_is_kept():
    x = np.random.default_rng(1).normal(size=(3, 4, 200)).astype(np.float32)
    scan = Scan([[1], [4]], [DENSE, 1, 2])
    assert scan(x, n=1).dtype == energies(x, n=3, d=2).dtype == np.float32
    np.testing.assert_allclose(scan(x, n=1), scan(x.astype(float), n=1), atol=1e-3)


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (np.array([[1, np.nan]]), {}, r"NaN at position \(0, 1\)"),
        (np.array([[1e200]]), {}, "overflows"),
        (np.ones(3), {}, "shape"),
        (np.ones((2, 3)), {"d": 3}, "only 2 coefficients"),
        (np.ones((2, 3)), {"r": -1}, "r must be at least 0"),
        (np.ones((2, 3)), {"n": 0}, "n must be above 0"),
    ],
)
def test_bad_input(x, options, message):
    with pytest.raises(ValueError, match=message):
        thresholded_statistic(x, **{"n": 1, "d": 1, "r": 1} | options)
