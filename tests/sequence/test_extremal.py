import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

from companion.sequence import chi_square_extremal, linear_extremal, polytope_extremal, power_norm
from companion.sequence.extremal import NormProblem


@pytest.mark.parametrize(
    ("solve", "degree", "p", "q"),
    [(linear_extremal, 1, p, q) for p, q in [(1, 1), (1, 2), (0.5, 0.8), (1, math.inf)]]
    + [(chi_square_extremal, 2, p, q) for p, q in [(2, 2), (1, 2), (2, 5), (1.5, math.inf)]],
)
def test_matches_a_general_solver(solve, degree, p, q):
    i, r, s, radius = np.arange(1, 9), 0.2, 1.5, 1.8
    found = solve(8, separation=1, p=p, r=r, radius=radius, q=q, s=s)
    rough = (
        (lambda z: radius**p - i ** (s * p) * z)
        if q == math.inf
        else (lambda z: radius**q - i ** (s * q) @ z ** (q / p))
    )
    reference = optimize.minimize(
        lambda z: (z ** (2 * degree / p)).sum() / degree,
        np.full(8, 0.01),
        bounds=[(0, None)] * 8,
        constraints=[{"type": "ineq", "fun": f} for f in (rough, lambda z: i ** (r * p) @ z - 1)],
        method="SLSQP",
        options={"ftol": 1e-13, "maxiter": 500},
    )
    assert found.distance == pytest.approx(math.sqrt(reference.fun), rel=1e-5)
    assert found.weights @ found.signal**degree == pytest.approx(found.distance)


@settings(max_examples=100)
@given(
    st.floats(0.2, 2),
    st.sampled_from([1, 1.1, 2, 10, math.inf]),
    st.floats(-2, 2),
    st.floats(-2, 4),
    st.floats(0.01, 5),
    st.floats(-30, 30),
)
def test_solution_is_feasible_with_no_gap(p, multiple, r, s, room, scale):
    rho, radius, q = 10**scale, 10 ** (scale + room), p * multiple
    found = chi_square_extremal(300, separation=rho, p=p, r=r, radius=radius, q=q, s=s)
    assert power_norm(found.signal, r=r, p=p) == pytest.approx(rho, rel=1e-8, abs=0)
    assert power_norm(found.signal, r=s, p=q) <= radius * (1 + 1e-7)
    assert found.gap <= 1e-6 * found.distance


def test_the_gap_exposes_a_wrong_solution():
    log_i = np.log(np.arange(1, 51))
    problem = NormProblem(0 * log_i, 1, 2 * log_i, 1)
    wrong = problem.shape(1e-2) - 0.3 * log_i
    assert problem.relative_gap(wrong, 1e-2, problem.roughness(wrong)) > 0.05


def test_polytope_by_hand():
    found = polytope_extremal([[2, 0], [0, 2], [5, 5]])
    assert found.signal == pytest.approx([1, 1]) and found.gap < 1e-12
    with pytest.raises(ValueError, match="contains 0"):
        polytope_extremal([[1, 0], [-1, 0]])


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="empty"):
        chi_square_extremal(10, separation=2, radius=1, s=1)
    with pytest.raises(ValueError, match="q must be at least p"):
        chi_square_extremal(10, separation=1, q=1)
    with pytest.raises(ValueError, match="p must be"):
        linear_extremal(10, separation=1, p=2)
