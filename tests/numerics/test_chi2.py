import mpmath as mp
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from companion.numerics import chi2


@given(st.floats(0, 5), st.floats(-2, 3.5))
@example(0, 3.15)
@example(5, 1.56)
def test_tail_and_moments_match_mpmath(log_df, log_z):
    df = round(10**log_df)
    c = df + 10**log_z * (2 * df) ** 0.5
    with mp.workdps(50):
        q = [mp.gammainc(mp.mpf(df) / 2 + k, mp.mpf(c) / 2, regularized=True) for k in range(3)]
        mean = df * q[1] / q[0]
        variance = df * (df + 2) * q[2] / q[0] - mean**2
        assert chi2.log_sf(c, df) == pytest.approx(float(mp.log(q[0])), rel=1e-10)
        assert chi2.tail_mean(c, df) - df == pytest.approx(float(mean - df), rel=1e-9)
        assert chi2.tail_variance(c, df) == pytest.approx(float(variance), rel=1e-4)


@given(st.floats(0, 15), st.floats(-0.7, 100))
def test_density_matches_mpmath_at_huge_df(log_df, z):
    df = round(10**log_df)
    x = df + z * (2 * df) ** 0.5
    with mp.workdps(50):
        a = mp.mpf(df) / 2
        exact = (a - 1) * mp.log(x) - mp.mpf(x) / 2 - a * mp.log(2) - mp.loggamma(a)
    assert chi2.log_pdf(x, df) == pytest.approx(float(exact), rel=1e-11, abs=1e-11)
