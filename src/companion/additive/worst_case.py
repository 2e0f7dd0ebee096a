"""A search for the way to share a signal among columns that a test finds hardest."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from companion._common.types import FloatArray
from companion.numerics.search import increasing_root

Miss = Callable[[FloatArray, FloatArray], float]
"""``miss(energies, counts)``: the type II error when counts[i] columns have energies[i]."""


def sharings(s: int) -> Iterator[tuple[FloatArray, FloatArray]]:
    """Pairs (share, count) whose shares sum to 1 over at most `s` columns.

    Equal shares in s, s/2, s/4, s/16, ... and 1 columns; then half of the total in one column
    or a tenth of them, and three quarters in half of them, with the rest spread over the others.

    Parameters
    ----------
    s : int
        The most columns that are active.

    Examples
    --------
    >>> [(shares.tolist(), counts.tolist()) for shares, counts in sharings(2)][:2]
    [([0.5], [2.0]), ([1.0], [1.0])]
    """
    divisors = (1, 2, *(4**power for power in range(1, s.bit_length() // 2 + 2)))
    for active in sorted({max(s // divisor, 1) for divisor in divisors}, reverse=True):
        yield np.array([1 / active]), np.array([float(active)])
    for few, part in sorted({(1, 0.5), (s // 10, 0.5), (s // 2, 0.75)}):
        if 0 < few < part * s:
            counts = np.array([few, s - few], float)
            yield np.array([part, 1 - part]) / counts, counts


def _margin(
    miss: Miss, shares: FloatArray, counts: FloatArray, allowed: float, total: float
) -> float:
    return allowed - miss(total * shares, counts)


def hardest_total(
    misses: Sequence[Miss], s: int, *, allowed: float, guess: float, most: float
) -> float:
    """The largest total energy at which some sharing is missed more often than `allowed`.

    Each of `misses` stands for one shape of component. No column can have more than `most`.

    Parameters
    ----------
    misses : sequence of callable
        Type II errors, given the columns' energies and how many columns have each.
    s : int
        The most columns that are active.
    allowed : float
        The type II error to reach.
    guess, most : float
        The total at which the search starts, and the largest energy of a column.

    Examples
    --------
    >>> def miss(energies, counts):
    ...     return np.exp(-energies.max())
    >>> round(float(hardest_total([miss], 4, allowed=np.exp(-2), guess=1, most=100)), 3)
    8.0
    """
    worst = 0.0
    for shares, counts in sharings(s):
        ceiling = most / shares.max()
        for miss in misses:
            if ceiling <= worst or (worst and miss(worst * shares, counts) <= allowed):
                continue
            margin = partial(_margin, miss, shares, counts, allowed)
            root = increasing_root(margin, worst or guess, ceiling=ceiling, rtol=1e-10, step=1.2)
            worst = max(worst, root)
    return worst
