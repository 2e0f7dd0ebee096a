import numpy as np
import pytest
from scipy import stats

from companion import additive
from companion.additive import FiniteRank, Sobolev


@pytest.mark.parametrize(
    "test", [additive.bulk_test, additive.tail_test, additive.dense_test, additive.minimax_test]
)
def test_null_pvalues_are_uniform_outside_the_atom(test):
    noise = np.random.default_rng(0).normal(size=(150, 3, 400)) / 10
    pvalues = [test(x, FiniteRank(3), s=19, n=100).pvalue for x in noise]
    assert stats.kstest(pvalues, "uniform").pvalue > 1e-4


def test_no_exceedance_is_no_evidence_and_a_huge_signal_keeps_a_log_pvalue():
    x = np.zeros((4, 1000))
    assert additive.minimax_test(x, Sobolev(1), s=1, n=1e6).pvalue > 0.5
    x[0, 0] = 1
    result = additive.minimax_test(x, Sobolev(1), s=1, n=1e6)
    # More likely than one column being this large, and less than all 4000 squares summing to it.
    assert result.d == 4 and -5e5 < result.log_pvalue < -5e5 + 2000 * np.log(np.e * 1e6 / 4000)


@pytest.mark.parametrize("s", [1, 4, 50])
def test_the_radius_is_where_the_raw_test_has_its_power(s):
    spectrum, p, n = Sobolev(1), 100, 400
    d, r = additive.tune(spectrum, p=p, s=s, n=n)
    hidden = (d + 1.0) ** -2
    seen = (additive.detection_radius(spectrum, p=p, s=s, n=n, d=d, r=r) / s - hidden) / (
        1 - hidden
    )
    x = additive.sample_model(np.zeros((6000, d, p)), n=n, rng=0)
    x[:, 0, :s] += np.sqrt(seen)
    if r is None:
        rejects = additive.dense_statistic(x, n=n, d=d) > stats.chi2.isf(0.1, p * d)
    else:
        cutoff = additive.thresholded_law(p=p, d=d, r=r).isf(0.1)
        rejects = additive.thresholded_statistic(x, n=n, d=d, r=r) > cutoff
    assert rejects.mean() == pytest.approx(0.9, abs=0.016)


def test_bad_input_names_the_argument():
    with pytest.raises(ValueError, match=r"x has NaN at position \(0, 1\)"):
        additive.minimax_test([[0, np.nan]], Sobolev(1), s=1, n=9)
    with pytest.raises(ValueError, match="kind"):
        additive.minimax_test([[0, 1]], Sobolev(1), s=1, n=9, kind="sparse")


def test_the_radius_with_1e30_active_columns_is_where_the_luckiest_passes():
    p, s, r = 10**100, 10**30, 30
    found = additive.detection_radius(FiniteRank(2), p=p, s=s, n=1e4, d=2, r=r) * 1e4 / s
    passing = s * stats.ncx2.sf(2 + r**2, 2, found)
    assert -np.log(0.1) < passing < 100


@pytest.mark.parametrize(("level", "miss"), [(0.5, 0.1), (0.45, 0.3), (0.1, 1e-6)])
def test_one_column_must_outweigh_the_noise_of_all_others(level, miss):
    # The 1e12 null terms have variance 4 if they pass, and their sum is all but normal.
    spread = np.sqrt(4e12 * np.exp(-1.5))
    found = additive.detection_radius(
        FiniteRank(2), p=10**12, s=1, n=1e9, d=2, r=1, level=level, miss=miss
    )
    assert found * 1e9 == pytest.approx(spread * stats.norm.isf([level, miss]).sum(), rel=1e-4)


def test_a_radius_past_the_laws_range_is_refused():
    with pytest.raises(ValueError, match="n must be at most 1e12"):
        additive.detection_radius(FiniteRank(2), p=10**40, s=1, n=1e30, d=2, r=1)
