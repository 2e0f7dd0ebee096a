import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from companion.additive import FiniteRank, Sobolev, minimax_test
from companion.additive.adaptive import (
    adaptive_test,
    smoothness_adaptive_test,
    smoothness_scan,
    sparsity_adaptive_test,
    sparsity_scan,
    uncentred_test,
)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def test_statistics_match_their_definition():
    x, scan = noise(6, 300) * 0.6, smoothness_scan(p=300, n=4, coefficients=6)
    assert scan.truncations == (1, 2, 4, 6)
    assert scan.sparsities == (1, 2, 4, 8, 16, 300)
    assert scan.shares.sum() == pytest.approx(1)
    table = scan.statistics(x, n=4)
    for d, row in zip(scan.truncations, table, strict=True):
        energy = 4 * (x[:d] ** 2).sum(axis=0)
        cost = np.log1p(300 * (1 + math.log(4)) / 4.0 ** np.arange(5))
        edge = d + 2 * np.sqrt(d * cost) + 2 * cost
        centre = d * stats.chi2.sf(edge, d + 2) / stats.chi2.sf(edge, d)
        sums = ((energy[:, None] - centre) * (energy[:, None] >= edge)).sum(axis=0)
        np.testing.assert_allclose(row, [*sums, energy.sum() - 300 * d], atol=1e-9)


def test_dense_test_is_bonferroni_on_chi_square():
    x = noise(8, 50) + 0.5
    tails = [stats.chi2.sf((x[:d] ** 2).sum(), 50 * d) for d in (1, 2, 4, 8)]
    assert smoothness_adaptive_test(x, n=1).pvalue == pytest.approx(4 * min(tails))


@pytest.mark.parametrize("p", [1, 3, 200])
def test_union_bound_keeps_its_level_and_each_cell_has_its_own(p):
    scan, size = smoothness_scan(p=p, n=1, coefficients=5), 6000
    for tables in (scan.statistics(noise(size, 5, p), n=1), scan.null_statistics(size, rng=1)):
        assert 0.015 < np.mean(scan.scores(tables).min(axis=(1, 2)) <= math.log(0.1)) < 0.115
        rejected = np.mean(scan.log_pvalues(tables) <= math.log(0.1), axis=0)
        assert rejected.max() < 0.118
        assert rejected[:, -1].min() > 0.082


@pytest.mark.parametrize("batch", [1, 50])
def test_null_draws_do_not_depend_on_the_batch_size(monkeypatch, batch):
    scan = smoothness_scan(p=7, n=1, coefficients=5)
    whole = scan.null_statistics(30, rng=0)
    monkeypatch.setattr("companion.additive.adaptive.scan._BATCH", batch)
    np.testing.assert_allclose(scan.null_statistics(30, rng=0), whole, atol=1e-12)


def test_joint_pvalue_is_uniform_and_smaller():
    data = noise(300, 4, 3)
    options = {"n": 1, "calibration": "joint", "resamples": 39, "rng": np.random.default_rng(1)}
    joint = np.array([smoothness_adaptive_test(x, **options).pvalue for x in data])
    union = np.array([smoothness_adaptive_test(x, n=1).pvalue for x in data])
    assert stats.kstest(joint, "uniform").pvalue > 1e-4
    assert joint.mean() < union.mean() - 0.05


def test_joint_pvalue_goes_on_below_its_draws():
    x = noise(4, 100)
    x[:2, :3] += 5
    joint = adaptive_test(x, n=1, calibration="joint", resamples=99, rng=0)
    assert joint.log_pvalue == pytest.approx(adaptive_test(x, n=1).log_pvalue, rel=1e-3)
    assert joint.pvalue < 1e-10


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([1, 5, 40, 400]), st.integers(1, 16), st.floats(1, 4))
def test_shortlist_holds_the_best_cell(seed, s, d, strength):
    x, scan = noise(16, 2000, seed=seed), smoothness_scan(p=2000, n=1, coefficients=16)
    cost = math.log1p(2000 / s**2)
    x[:d, :s] += math.sqrt(strength * (2 * math.sqrt(d * cost) + cost) / d)
    best = min(scan.scores(scan.statistics(x, n=1)).min(), 0)
    assert adaptive_test(x, n=1).log_pvalue == pytest.approx(best)


@pytest.mark.parametrize(
    ("s", "d", "size"), [(1, 1, 9), (3, 32, 2), (1000, 1, 0.7), (1000, 32, 0.3)]
)
def test_one_call_finds_each_kind_of_signal(s, d, size):
    x = noise(32, 1000)
    x[:d, :s] += size
    assert adaptive_test(x, n=1).pvalue < 1e-4
    assert adaptive_test(noise(32, 1000), n=1).pvalue > 1e-3


def test_units_and_storage_do_not_matter():
    x = noise(9, 500) * 1.04
    expected = adaptive_test(x, n=1).log_pvalue
    assert expected < -1
    assert adaptive_test(x * 1e6, n=1e-12).log_pvalue == pytest.approx(expected)
    assert adaptive_test(x.tolist(), n=1).log_pvalue == expected
    assert adaptive_test(x.astype(np.float32), n=1).log_pvalue == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (50, 1), (3, 2), (4, 3000)])
@pytest.mark.parametrize("value", [0, 30, 1e5, 1e100])
def test_extreme_data_give_a_pvalue(shape, value):
    x = np.full(shape, float(value))
    for result in (adaptive_test(x, n=1), sparsity_adaptive_test(x, Sobolev(1), n=1e3)):
        assert result.log_pvalue < -100 if value else result.pvalue == 1


def test_truncations_stop_at_the_rank_and_the_rows():
    assert sparsity_scan(FiniteRank(5), p=10**4, n=1e3).truncations == (5,)
    assert sparsity_scan(Sobolev(1), p=10**4, n=1e3, coefficients=40).truncations == (16, 32, 40)
    x = noise(64, 100)
    x[32:] = 50
    assert adaptive_test(x, n=1, alpha_min=1).pvalue > 1e-3


@pytest.mark.parametrize("s", [2, 100])
def test_union_test_has_its_power_at_its_radius(s):
    p, n, spectrum = 100, 200.0, Sobolev(2)
    scan = sparsity_scan(spectrum, p=p, n=n)
    radius = scan.radius(spectrum, s=s, n=n, level=0.1, miss=0.2)
    misses = []
    for squared in (radius, radius / 4):
        x = noise(1500, scan.truncations[-1], p)
        x[:, 0, :s] += math.sqrt(n * squared / s)
        misses.append(
            np.mean(scan.scores(scan.statistics(x, n=1)).min(axis=(1, 2)) > math.log(0.1))
        )
    assert misses[0] < 0.2 < misses[1]


def test_uncentred_test_joins_two_independent_pvalues():
    x, spectrum = noise(8, 40) * 0.11, Sobolev(1)
    parts = {
        (None, None): adaptive_test(x, n=100),
        (spectrum, None): sparsity_adaptive_test(x, spectrum, n=100),
        (spectrum, 30): minimax_test(x, spectrum, s=30, n=100),
    }
    for (space, s), centred in parts.items():
        for mean in (0.0, -0.5):
            least = min(centred.pvalue, 2 * stats.norm.sf(10 * abs(mean)))
            result = uncentred_test(x, space, mean=mean, n=100, s=s)
            assert result.pvalue == pytest.approx(1 - (1 - least) ** 2)
    assert -5.1e7 < uncentred_test(x, mean=1e3, n=100).log_pvalue < -5e7


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: adaptive_test(np.zeros(5), n=1), "x must be 2-D"),
        (lambda: adaptive_test(np.zeros((2, 2, 5)), n=1), "x must be 2-D"),
        (lambda: smoothness_scan(p=5, n=1, coefficients=2).log_pvalues([[0]]), "end in shape"),
        (lambda: smoothness_scan(p=10**299, n=1, coefficients=99), "largest truncation"),
        (lambda: adaptive_test(np.zeros((0, 5)), n=1), "x is empty"),
        (lambda: adaptive_test(np.array([[0, np.nan]]), n=1), "x has NaN"),
        (lambda: adaptive_test(np.array([[0], [np.nan]]), n=1e-3, alpha_min=1), "x has NaN"),
        (lambda: adaptive_test(np.full((4, 5000), 3e153), n=1), "overflows float64"),
        (lambda: adaptive_test(np.full((4, 5000), 1e18, np.float32), n=1), "overflows float32"),
        (lambda: adaptive_test(np.zeros((2, 5)), n=0), "n must"),
        (lambda: adaptive_test(np.zeros((2, 5)), n=1, calibration="max"), "calibration"),
        (lambda: adaptive_test(np.zeros((2, 5)), n=1, resamples=0), "resamples"),
        (lambda: uncentred_test(np.zeros((2, 5)), mean=math.inf, n=1), "mean must"),
        (lambda: uncentred_test(np.zeros((2, 5)), mean=0, n=1, s=1), "s needs a spectrum"),
        (lambda: smoothness_scan(p=5, n=1), "give alpha_min or coefficients"),
        (lambda: smoothness_scan(p=10**9, n=1, coefficients=9).null_statistics(99), "needs over"),
        (lambda: smoothness_scan(p=5, n=1, coefficients=1).statistics([[0]], n=1), "5 columns"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
