"""The helpers for simulation, on cases with known answers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from companion.methods.posterior.risk import distance, needles, worst_case


def test_distance_takes_no_root():
    assert_allclose(distance(np.array([[0.0, 0, 0], [4, 13, -1]]), needles(3, 2, 4), 0.5), [4, 4])


def test_each_measurement_has_its_own_worst_truth():
    def measure(posterior, truth):
        return truth[0], -truth[0], np.mean((posterior.x - truth) ** 2)

    values = worst_case(measure, [needles(500, 3, a) for a in (2, 7, 1)], repeats=10, rng=0)
    assert_allclose(values[:, :2], [[7, -1]] * 10)
    assert_allclose(values[:, 2].mean(), 1, atol=0.1)


def test_bad_input():
    with pytest.raises(ValueError, match="sparsity"):
        needles(3, 4, 1.0)
    with pytest.raises(ValueError, match="empty"):
        worst_case(lambda posterior, truth: 0, [], repeats=2)
