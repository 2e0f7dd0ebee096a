"""Chebyshev interpolation: its nodes, and a smooth function read off at many points."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from companion._common.types import FloatArray
from companion.posterior.chunks import chunks


def interpolation_rule(order: int) -> tuple[FloatArray, FloatArray]:
    """Return `order` nodes in (-1, 1), and the matrix M with coefficients = values @ M."""
    nodes = chebpts1(order)
    transform = chebvander(nodes, order - 1).astype(float) * (2 / order)
    transform[:, 0] /= 2
    return nodes, transform


_ORDER = 20
_NODES, _TRANSFORM = interpolation_rule(_ORDER)
_TOLERANCE = 2e-11


def tabulate(
    function: Callable[[FloatArray, FloatArray], FloatArray], u: FloatArray, v: FloatArray
) -> FloatArray:
    """Return ``function(u, v)``, of shape (outputs, points), from few calls to a costly function.

    A box of points is interpolated if the last Chebyshev coefficients are negligible, and halved
    if they are not. Points in boxes too thinly filled to repay a fit are evaluated directly.

    Parameters
    ----------
    function : callable
        A smooth function of two arrays of points, with a row for each output.
    u, v : ndarray
        The points' two coordinates.

    Examples
    --------
    >>> u = np.linspace(0, 1, 1000)
    >>> tabulate(lambda u, v: np.exp([u * v]), u, np.ones(1000))[:, -1].round(6)
    array([2.718282])
    """
    pending, direct, done = [np.arange(u.size)], [], []
    while pending:
        index = pending.pop()
        points = np.array([u[index], v[index]])
        low, high = points.min(axis=1), points.max(axis=1)
        centre, radius = (low + high) / 2, (high - low) / 2
        orders = np.where(radius > 0, _ORDER, 1)
        if index.size <= max(4 * orders.prod(), 64):
            direct.append(index)
            continue
        grids = [c + r * _NODES[:m] for c, r, m in zip(centre, radius, orders, strict=True)]
        mesh = np.meshgrid(*grids, indexing="ij")
        table = function(mesh[0].ravel(), mesh[1].ravel()).reshape(-1, *orders)
        tolerance = _TOLERANCE + 1e-14 * np.abs(table).min(axis=(1, 2))
        excess = np.zeros(2)
        for axis in np.flatnonzero(radius > 0):
            series = np.moveaxis(table, axis + 1, -1) @ _TRANSFORM
            excess[axis] = (np.abs(series[..., -2:]).max(axis=(1, 2)) / tolerance).max()
            table = np.moveaxis(series, -1, axis + 1)
        if excess.max() <= 1:
            scaled = (points - centre[:, None]) / np.where(radius > 0, radius, 1)[:, None]
            done.append((index, _evaluate(table, scaled)))
            continue
        side = int(excess.argmax())
        left = points[side] <= min(centre[side], np.nextafter(high[side], -np.inf))
        pending += [index[left], index[~left]]
    if direct:
        index = np.concatenate(direct)
        done.append((index, function(u[index], v[index])))
    result = np.empty((len(done[0][1]), u.size))
    for index, values in done:
        result[:, index] = values
    return result


def _evaluate(series: FloatArray, points: FloatArray) -> FloatArray:
    """Sum the double Chebyshev series (outputs, rows, columns) at points of shape (2, count)."""
    outputs, rows, columns = series.shape
    flat = series.transpose(0, 2, 1).reshape(-1, rows)
    values = np.empty((outputs, points.shape[1]))
    for block in chunks(points.shape[1], 4096):
        partial = (flat @ chebvander(points[0, block], rows - 1).T).reshape(outputs, columns, -1)
        values[:, block] = np.einsum(
            "ocp,pc->op", partial, chebvander(points[1, block], columns - 1)
        )
    return values
