import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats

from companion.additive import thresholded_law, thresholded_statistic


def centre(d, r):
    return d * stats.chi2.sf(d + r * r, d + 2) / stats.chi2.sf(d + r * r, d)


def lattice(p, d, r, energies, tilt=0.0, step=0.004, size=2**17):
    """Points and P(T > point), by rounding each term to a fine lattice and convolving."""
    x = (np.arange(size) - size // 4) * step
    edges = np.maximum(np.append(x, x[-1] + step) - step / 2 + centre(d, r), d + r * r)
    log_transform = 0
    for energy, number in [(0, p - len(energies)), *((e, 1) for e in energies)]:
        masses = -np.diff(stats.ncx2.sf(edges, d, energy) if energy else stats.chi2.sf(edges, d))
        tilted = np.fft.rfft(np.roll(masses * np.exp(tilt * x), -size // 4))
        log_transform = log_transform + number * special.log1p(tilted - masses.sum())
    masses = np.roll(np.fft.irfft(np.exp(log_transform)), size // 4) * np.exp(-tilt * x)
    return x[:-1] + step / 2, np.cumsum(masses[::-1])[-2::-1]


@pytest.mark.parametrize(
    ("p", "d", "r", "energies"),
    [
        (1, 1, 0, ()),
        (2, 1, 0, ()),
        (10, 1, 1, ()),
        (100, 4, 1.5, ()),
        (10**4, 8, 4.5, ()),
        (10**12, 3, 7.5, ()),
        (1, 3, 2, (4,)),
        (3, 2, 2, (5, 6, 100)),
        (10**4, 8, 6, (30, 30, 50)),
        (10**6, 100, 9, (1e-6, 60)),
    ],
)
def test_law_matches_a_lattice_convolution(p, d, r, energies):
    x, tail = (values[::23] for values in lattice(p, d, r, energies))
    law = thresholded_law(p=p, d=d, r=r, energies=energies)
    np.testing.assert_allclose(law.sf(x), tail, atol=1e-5, rtol=0)
    np.testing.assert_allclose(law.cdf(x), 1 - tail, atol=1e-5, rtol=0)
    if not energies:
        np.testing.assert_allclose(law.sf(x[tail > 1e-10]), tail[tail > 1e-10], rtol=1e-2)


@pytest.mark.parametrize(("p", "d", "r"), [(2, 1, 0), (100, 4, 3), (10**9, 8, 7), (10**6, 8, 8)])
def test_far_tail_matches_a_tilted_lattice(p, d, r):
    x, tail = lattice(p, d, r, (), tilt=0.33, step=0.01)
    chosen = np.flatnonzero((x > 40) & (x < 150))[::500]
    assert tail[chosen].min() < 1e-20
    np.testing.assert_allclose(
        thresholded_law(p=p, d=d, r=r).sf(x[chosen]), tail[chosen], rtol=1e-2
    )


def test_two_columns_match_mpmath_at_1e_minus_217():
    # With d = 2 the excesses over the threshold c are exponential, and alpha = c + 2.
    q, x = mp.exp(-3), mp.mpf(1000)
    exact = 2 * q * (1 - q) * mp.exp(-(x + 2) / 2) + q * q * mp.gammainc(2, (x + 4) / 2)
    assert thresholded_law(p=2, d=2, r=2).sf(1000) == pytest.approx(float(exact), rel=1e-3, abs=0)


@pytest.mark.parametrize(("d", "r"), [(1, 1.31), (2, 3.44), (5, 3.94), (30, 6.13)])
def test_two_columns_far_tail_has_no_ripples(d, r):
    law, threshold = stats.chi2(d), d + r * r
    x = np.linspace(1, 60 + 8 * d**0.5, 40)
    total = x + 2 * centre(d, r)
    both = integrate.tanhsinh(
        lambda e, total: law.pdf(e) * law.sf(total - e), threshold, total - threshold, args=(total,)
    ).integral + law.sf(total - threshold) * law.sf(threshold)
    exact = both + 2 * law.cdf(threshold) * law.sf(x + centre(d, r))
    np.testing.assert_allclose(thresholded_law(p=2, d=d, r=r).sf(x), exact, rtol=1e-4)


@pytest.mark.parametrize("p", [10**7, 10**12, 10**22, 10**40, 10**200])
@pytest.mark.parametrize("shift", [0, 1e-6, 9e-4, 2e-3, 0.1])
def test_the_deepest_tail_is_chernoffs_bound_however_many_pass(p, shift):
    # With d = 2 a passing term has the generating function exp(-2 t) / (1 - 2 t).
    with mp.workdps(250):
        q = mp.exp(-1.5)
        t = max(mp.mpf(shift), 44 / mp.sqrt(p * q)) / 2
        passing = q * mp.exp(-2 * t) / (1 - 2 * t)
        x = p * passing * 4 * t / (1 - 2 * t) / (1 - q + passing)
        chernoff = float(p * mp.log(1 - q + passing) - t * x)
    found = thresholded_law(p=p, d=2, r=1).logsf(float(x))
    assert chernoff * (1 + 1e-7) <= found <= chernoff * (1 - 1e-3)


@pytest.mark.parametrize("p", [10**6, 10**12, 10**300])
def test_many_exceedances_match_edgeworth(p):
    # Centred exponentials of mean 2 have variance 4 and third moment 16.
    expected, z = p * np.exp(-1.5), np.array([-2, 0, 1, 4, 6.4, 12])
    skew = 2 / np.sqrt(expected)
    tail = stats.norm.sf(z - skew * (z * z - 1) / 6)
    found = thresholded_law(p=p, d=2, r=1).sf(z * np.sqrt(4 * expected))
    np.testing.assert_allclose(found, tail, atol=1e-5)
    np.testing.assert_allclose(found, tail, rtol=1e-2)


def test_large_energies_and_truncations_match_scipy():
    d, energy = 10**6, 3e4
    x = energy + np.linspace(-9000, 3000, 9)
    law = thresholded_law(p=2, d=d, r=30, energies=[energy], counts=[2])
    exact = stats.ncx2.sf(2 * x + 2 * centre(d, 30), 2 * d, 2 * energy)
    np.testing.assert_allclose(law.sf(2 * x), exact, atol=1e-6)


def test_law_matches_the_raw_model():
    x = np.random.default_rng(0).normal(size=(40_000, 3, 20))
    x[:, 0, :2] += [2, 3]
    draws = thresholded_statistic(x, n=1, d=3, r=2.5)
    law = thresholded_law(p=20, d=3, r=2.5, energies=[4, 9])
    points = np.array([-2, -1e-9, 0, 3, 10, 25])
    np.testing.assert_allclose(law.sf(points), (draws[:, None] > points).mean(axis=0), atol=0.011)
    assert law.atom == pytest.approx((draws == 0).mean(), abs=0.006)


@given(st.floats(0, 12), st.floats(0, 6), st.floats(-12, 10), st.floats(-40, -0.1))
def test_isf_inverts_sf_and_tails_keep_falling(log_p, log_d, log_expected, log_q):
    p, d, q = int(10**log_p), int(10**log_d), 10**log_q
    r = np.sqrt(max(stats.chi2.isf(min(10**log_expected / p, 0.3), d) - d, 0))
    law = thresholded_law(p=p, d=d, r=r)
    x = law.isf(q)
    if x == 0:
        assert law.sf(0) <= q <= np.exp(law.log_pvalue(0))
    else:
        assert law.sf(x) == pytest.approx(q, rel=1e-3, abs=0)
    logs = law.logsf((abs(x) + 1) * np.array([1, 3, 1e2, 1e4, 1e8]))
    assert np.isfinite(logs).all() and (np.diff(logs) < 0).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"energies": [1, 2, 3]}, "energies"),
        ({"energies": [-1]}, "energies"),
        ({"energies": [np.nan]}, "energies"),
        ({"energies": [1], "counts": [0.5]}, "counts"),
        ({"p": 1e30, "energies": [1], "counts": 1e30}, "counts is too large"),
        ({"energies": [2e12]}, "energies must lie"),
        ({"energies": [1], "counts": [-1]}, "counts must be whole"),
        ({"energies": [1], "counts": [1, 1]}, "one for each"),
        ({"p": 10**5, "energies": np.arange(10_001)}, "at most 10000 distinct"),
        ({"r": -1}, "r must"),
        ({"d": 0}, "d must"),
    ],
)
def test_bad_input_names_the_argument(change, cause):
    with pytest.raises(ValueError, match=cause):
        thresholded_law(**{"p": 2, "d": 1, "r": 1} | change)


@pytest.mark.parametrize(("p", "r"), [(10**4, 4), (10**30, 12), (10**60, 17)])
def test_many_faint_columns_behave_like_null_ones(p, r):
    x = np.array([-1, 0, 2, 9])
    faint = thresholded_law(p=p, d=3, r=r, energies=[1e-9], counts=float(p // 2))
    np.testing.assert_allclose(faint.sf(x), thresholded_law(p=p, d=3, r=r).sf(x), atol=1e-5)


@pytest.mark.parametrize("energy", [1e9, 3e11, 1e12])
def test_one_huge_energy_beside_null_columns_is_normal(energy):
    z, centre = np.array([-2, 0, 1.5]), stats.chi2(5847).expect(lb=5847 + 9.4**2, conditional=True)
    x = 5847 + energy - centre + z * np.sqrt(2 * 5847 + 4 * energy)
    law = thresholded_law(p=5, d=5847, r=9.4, energies=[energy])
    np.testing.assert_allclose(law.sf(x), stats.norm.sf(z), atol=2e-5)


def test_bad_points_and_levels_are_refused():
    law = thresholded_law(p=2, d=1, r=1)
    with pytest.raises(ValueError, match="x has NaN"):
        law.sf([1, np.nan])
    for q in 0, 1, [0.5, 2]:
        with pytest.raises(ValueError, match="q must lie strictly between"):
            law.isf(q)
