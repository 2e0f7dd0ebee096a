import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from companion.numerics import fourier
from companion.numerics.search import first_true, increasing_root


@given(st.floats(-200, 200))
def test_a_root_is_found_from_any_distance(power):
    assert increasing_root(lambda x: np.log10(x) - power, 1) == pytest.approx(10**power, rel=1e-5)


def test_a_missing_root_gives_the_end_of_the_range():
    assert increasing_root(lambda x: -1, 1, ceiling=7) == 7
    assert increasing_root(lambda x: 1, 1) == 0


@given(st.integers(1, 10**40))
def test_first_true(answer):
    assert first_true(lambda k: k >= answer) == answer


@given(st.integers(1, 300), st.sampled_from([1e-12, 1.0]))
def test_fourier_sums_match_direct_ones(size, scale):
    angles, weights = np.random.default_rng(size).random((2, 600))
    waves = np.expm1(1j * scale * np.outer(np.arange(size), angles))
    found = fourier.transform_less_one(scale * angles, weights, size)
    np.testing.assert_allclose(found, waves @ weights, rtol=1e-11)
    np.testing.assert_allclose(
        fourier.series(found, scale * angles), found @ (1 + waves), rtol=1e-8
    )
