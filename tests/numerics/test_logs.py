import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from companion.numerics.logs import log1mexp, log_cosh, log_expm1, log_union

SIZES = st.floats(-100, 2.8).map(lambda power: 10.0**power)


@given(SIZES)
@mp.workdps(400)
def test_against_mpmath(x):
    assert log1mexp(-x) == pytest.approx(float(mp.log(1 - mp.exp(-x))), rel=1e-13, abs=0)
    assert log_expm1(x) == pytest.approx(float(mp.log(mp.expm1(x))), rel=1e-13, abs=1e-15)
    assert log_cosh(-x) == pytest.approx(float(mp.log(mp.cosh(x))), rel=1e-13, abs=0)


@given(st.lists(st.tuples(SIZES, st.integers(1, 10**12)), min_size=1, max_size=4))
@mp.workdps(400)
def test_union_against_mpmath(events):
    sizes, repeats = np.array(events).T
    exact = mp.log(1 - mp.fprod((1 - mp.exp(-x)) ** k for x, k in events))
    assert log_union(-sizes, repeats) == pytest.approx(float(exact), rel=1e-11, abs=1e-300)


def test_certain_and_impossible_events():
    assert log_union([0, -3]) == 0 and log_union([-np.inf]) == -np.inf
    assert log_expm1(0) == -np.inf and log_cosh(1e300) == 1e300
