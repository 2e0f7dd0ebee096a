"""The two programs inside the paper's estimator, solved on small working sets of columns.

S is the sample covariance ``W.T @ W / len(W)``. It is never formed.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from companion._common.types import FloatArray
from companion.regression.lasso import lasso

_SLACK = 1e-6
_BATCH = 20
# The cost of relaxing every constraint of (15), which keeps each restricted program feasible.
_RELAXATION_COST = 1e7


def _worst(violation: FloatArray, known: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the largest few positive entries outside `known`."""
    new = np.setdiff1d(np.flatnonzero(violation > 0), known)
    return new[np.argsort(-violation[new])[:_BATCH]]


def correction_direction(W: FloatArray, x: FloatArray, bound: float) -> FloatArray:
    """Solve the stand-in for (14): minimise u'Su subject to ``|x - Su| <= bound`` entrywise.

    As printed, (14) minimises the top eigenvalue of a matrix Q, and has no minimiser. The
    estimator uses Q only through u = Qx, and the proof needs only that u meets the constraints.
    This u meets the variance constraint if any does. It solves the dual problem,
    min u'Su / 2 - x'u + bound |u|_1, which is a lasso once x is written as W'r / len(W).

    Parameters
    ----------
    W : ndarray, shape (b, p - 1)
        The last quarter's rows.
    x : ndarray, shape (p - 1,)
        The direction in which bias is to be removed.
    bound : float
        The paper's lambda_omega.

    Returns
    -------
    ndarray, shape (p - 1,)

    Examples
    --------
    >>> correction_direction(2 * np.eye(4), np.array([1, 0.1, 0, 0]), 0.25)
    array([0.75, 0.  , 0.  , 0.  ])
    """
    n, p = W.shape
    u, working = np.zeros(p), np.empty(0, dtype=np.intp)
    while True:
        gap = np.abs(x - W.T @ (W[:, working] @ u[working]) / n)
        new = _worst(gap - bound * (1 + _SLACK), working)
        if not new.size:
            return u
        working = np.append(np.flatnonzero(u), new[: max((n - np.count_nonzero(u)) // 2, 1)])
        response = np.linalg.lstsq(W[:, working].T / n, x[working])[0]
        if np.linalg.norm(response @ W[:, working] / n - x[working]) > _SLACK * np.linalg.norm(x):
            raise ValueError("program (14) cannot be solved: a fold has too few independent rows")
        u[working] = lasso(W[:, working], response, bound)


def projected_coefficients(
    W: FloatArray, z: FloatArray, x: FloatArray, centre: float, slack: float, bound: float
) -> tuple[FloatArray, bool]:
    """Solve the linear part of (15) with HiGHS. Return q, and whether it meets the constraints.

    Minimise |q|_1 subject to ``|x'q - centre| <= slack`` and ``|W'(z - Wq)| / len(W) <= bound``.
    Constraints join the working set when they are broken, and variables when their price says
    that they would help, so the answer is that of the full program. If the constraints conflict,
    all are relaxed by the least amount that reconciles them.

    Parameters
    ----------
    W : ndarray, shape (b, p - 1)
        The last quarter's rows.
    z : ndarray, shape (b,)
        Their values of Z.
    x : ndarray, shape (p - 1,)
        The direction in which bias is to be removed.
    centre, slack : float
        The debiased estimate of x'pi, and the paper's eta_pi.
    bound : float
        The paper's lambda_pi / 4.

    Returns
    -------
    q : ndarray, shape (p - 1,)
    feasible : bool

    Examples
    --------
    >>> W, x = np.array([[1.0, 1], [1, -1]]), np.array([1.0, 0])
    >>> projected_coefficients(W, W @ [1, 1], x, 1, 0, 0.25)
    (array([1.  , 0.75]), True)
    """
    n, p = W.shape
    if length := float(np.linalg.norm(x)):
        x, centre, slack = x / length, centre / length, slack / length
    moments = W.T @ z / n
    if abs(centre) <= slack and np.abs(moments).max() <= bound:
        return np.zeros(p), True
    rows = _worst(np.abs(moments) - bound, np.empty(0, dtype=np.intp))
    columns = np.union1d(rows, _worst(np.abs(x), rows))
    while True:
        block = np.vstack([W[:, rows].T @ W[:, columns] / n, x[columns]])
        middle = np.append(moments[rows], centre)
        width = np.append(np.full(len(rows), bound), slack)
        relax = -np.ones((len(block), 1))
        solution = optimize.linprog(
            np.append(np.ones(2 * len(columns)), _RELAXATION_COST),
            A_ub=np.block([[block, -block, relax], [-block, block, relax]]),
            b_ub=np.append(width + middle, width - middle),
        )
        if not solution.success:
            raise ValueError(f"program (15) cannot be solved: {solution.message}")
        q = np.zeros(p)
        q[columns] = np.subtract(*solution.x[:-1].reshape(2, -1))
        prices = np.subtract(*solution.ineqlin.marginals.reshape(2, -1))
        worth = np.abs(W.T @ (W[:, rows] @ prices[:-1]) / n + x * prices[-1])
        gap = np.abs(moments - W.T @ (W[:, columns] @ q[columns]) / n)
        new_rows = _worst(gap - bound * (1 + _SLACK), rows)
        new_columns = _worst(worth - 1 - _SLACK, columns)
        if not new_rows.size and not new_columns.size:
            return q, bool(solution.x[-1] <= _SLACK * bound)
        rows = np.append(rows, new_rows)
        columns = np.union1d(columns, np.append(new_rows, new_columns))
