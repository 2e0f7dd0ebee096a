import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from companion.sequence import (
    bayes_test,
    minimax_test,
    neyman_pearson_test,
    risk_from_type_two,
    type_two_from_risk,
)

law = (
    st.lists(st.integers(0, 9), min_size=5, max_size=5)
    .filter(any)
    .map(lambda c: np.divide(c, sum(c)))
)
laws = st.lists(law, min_size=1, max_size=3)
RULES = np.array(list(itertools.product([0, 1], repeat=5)))


@settings(max_examples=50)
@given(law, law, st.floats(0, 20), st.floats(0, 1))
def test_simple_tests_match_enumeration(f0, f1, t, alpha):
    least = risk_from_type_two(t, RULES @ f0, 1 - RULES @ f1)
    assert bayes_test(f0, f1, t=t).risk == pytest.approx(least, abs=1e-12)
    assert minimax_test(f0, f1, t=t).risk == pytest.approx(least, abs=1e-7)
    prices = np.r_[0, f1[f0 > 0] / f0[f0 > 0]]
    best = type_two_from_risk(alpha, prices, risk_from_type_two(prices, RULES @ f0, 1 - RULES @ f1))
    test = neyman_pearson_test(f0, f1, alpha=alpha)
    assert (test.type_one, test.type_two) == pytest.approx((alpha, best), abs=1e-12)
    assert test.risk == pytest.approx(bayes_test(f0, f1, t=test.t).risk, abs=1e-12)


@settings(max_examples=50)
@given(laws, laws, st.sampled_from([{}, {"t": 0.2}, {"t": 7}, {"alpha": 0.1}]))
def test_least_favourable_priors_certify_the_minimax_risk(nulls, alternatives, goal):
    test = minimax_test(nulls, alternatives, **goal)
    f0, f1 = test.null_prior @ nulls, test.alternative_prior @ alternatives
    assert test.risk == pytest.approx(np.minimum(test.t * f0, f1).sum(), abs=1e-7)
    assert test.type_one <= goal.get("alpha", 1) + 1e-8


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="sum to 1"):
        bayes_test([0.5, 0.6], [0.5, 0.5])
    with pytest.raises(ValueError, match="same number"):
        bayes_test([1], [0.5, 0.5])
    with pytest.raises(ValueError, match="not both"):
        minimax_test([1], [1], t=1, alpha=0.1)
    with pytest.raises(ValueError, match="two laws"):
        neyman_pearson_test([[1], [1]], [1], alpha=0.1)
    with pytest.raises(ValueError, match="vector or a matrix"):
        bayes_test([[[1]]], [1])
    with pytest.raises(ValueError, match="one weight for each"):
        bayes_test([1], [1], null_prior=[0.5, 0.5])
    with pytest.raises(ValueError, match="differ in length"):
        risk_from_type_two(1, [0, 1], [1])
