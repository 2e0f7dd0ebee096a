import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from companion.numerics import overlap


@given(st.integers(1, 90), st.integers(1, 90), st.sampled_from([0, 3, 50, 10**4, 10**400]))
def test_law_and_mgf_match_exact_fractions(s, other, spare):
    p = max(s, other) + spare
    ways = [math.comb(s, k) * math.comb(p - s, other - k) for k in range(min(s, other) + 1)]
    logs = [math.log(w) - math.log(sum(ways)) if w else -np.inf for w in ways]
    np.testing.assert_allclose(overlap.log_pmf(p, s, other), logs, rtol=1e-11, atol=1e-10)
    excess = Fraction(sum(w * 4**k for k, w in enumerate(ways)), sum(ways)) - 1
    assert overlap.log_mgf(p, s, other, log_excess=math.log(3)) == pytest.approx(math.log1p(excess))


def test_huge_sets_give_the_poisson_limit():
    assert overlap.log_mgf(10**1000, 7 * 10**500, log_excess=math.log(5)) == pytest.approx(49 * 5)
