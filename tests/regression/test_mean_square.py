import pytest

from companion.regression.noise import mean_square_nodes


@pytest.mark.parametrize("n", [3, 1000, 10**6 + 1, 10**12])
def test_the_nodes_have_the_moments_of_a_chi_square_over_n(n):
    squares, weights = mean_square_nodes(n)
    assert weights @ squares == pytest.approx(1, rel=1e-9)
    assert n * weights @ (squares - 1) ** 2 == pytest.approx(2, rel=1e-5)
