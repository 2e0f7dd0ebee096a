import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from companion.sequence import (
    besov_norm,
    inner_radii,
    kolmogorov_diameters,
    power_norm,
    sobolev_norm,
    to_sequence,
)


def midpoints(cells):
    return (np.arange(cells) + 0.5) / cells


def test_norms_by_hand():
    assert power_norm([3, -2], r=1) == pytest.approx(5)
    assert power_norm([[3, -2], [0, 0]], r=1, p=math.inf) == pytest.approx([4, 0])
    assert power_norm([1e300, 1e300], p=4) == pytest.approx(2**0.25 * 1e300)
    assert besov_norm([3, 4, 0, 1, 5, 12], r=1, h=1) == pytest.approx(5 + 2 + 4 * 13)
    assert inner_radii([1, 3, 2]).tolist() == [3, 2, 1]
    assert kolmogorov_diameters([1, 3, 2]).tolist() == [2, 1, 0]


def test_sobolev_norm_of_a_sine():
    wave = math.sqrt(2) * np.sin(2 * np.pi * midpoints(10_000))
    assert sobolev_norm(wave, order=2) == pytest.approx(1 + 4 * np.pi**2, rel=1e-3)
    assert sobolev_norm(wave, p=math.inf, seminorm=True) == pytest.approx(8**0.5 * np.pi, rel=1e-6)


@given(st.lists(st.floats(-1e100, 1e100), min_size=1, max_size=40), st.floats(0.1, 50))
def test_besov_is_l_p_when_unweighted(v, p):
    assert besov_norm(v, p=p, h=p) == pytest.approx(power_norm(v, p=p), rel=1e-10)


@pytest.mark.parametrize(
    ("basis", "cells", "size"),
    [
        ("fourier", 8, 8),
        ("fourier", 9, 9),
        ("fourier", 1, 1),
        ("haar", 16, 16),
        ("histogram", 12, 4),
    ],
)
def test_white_noise_stays_white(basis, cells, size):
    rows = to_sequence(np.eye(cells), basis=basis, size=size)
    np.testing.assert_allclose(cells * rows.T @ rows, np.eye(size), atol=1e-12)


def test_basis_functions_give_unit_vectors():
    t = midpoints(16)
    sine = to_sequence(math.sqrt(2) * np.sin(4 * np.pi * t), basis="fourier")
    np.testing.assert_allclose(sine, np.eye(16)[4], atol=1e-12)
    wavelet = math.sqrt(2) * (t > 0.5) * np.sign(0.75 - t)
    np.testing.assert_allclose(to_sequence(wavelet, basis="haar"), np.eye(16)[3], atol=1e-12)


def test_bad_input_is_named():
    for basis, message in [("haar", "power of 2"), ("histogram", "divide"), ("x", "basis must")]:
        with pytest.raises(ValueError, match=message):
            to_sequence(np.ones(6), basis=basis, size=4)
    with pytest.raises(ValueError, match="p must be above 0"):
        power_norm([1], p=0)
    with pytest.raises(ValueError, match="must not be negative"):
        inner_radii([1, -1])
