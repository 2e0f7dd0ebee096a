"""Oracles for the posterior. They share no code with the package."""

import itertools
import math
from types import SimpleNamespace

import mpmath as mp
import numpy as np
import pytest


def _recursion(log_factors, log_prior):
    """Log odds and the dimension's law, by the quadratic forward-backward recursion."""
    factors = np.asarray(log_factors, np.longdouble)
    n = factors.size
    binomials = np.array([math.log(math.comb(n, k)) for k in range(n + 1)])
    future = [np.asarray(log_prior, np.longdouble) - binomials]
    for factor in factors[::-1]:
        future.append(np.logaddexp(future[-1][:-1], factor + future[-1][1:]))
    past, log_odds = np.zeros(1, np.longdouble), np.empty(n)
    for i, factor in enumerate(factors):
        ahead = future[n - 1 - i]
        inside, outside = (np.logaddexp.reduce(past + part) for part in (ahead[1:], ahead[:-1]))
        log_odds[i] = factor + inside - outside
        past = np.logaddexp(np.append(past, -np.inf), np.append(-np.inf, past + factor))
    joint = past + future[0]
    return log_odds, np.exp(joint - np.logaddexp.reduce(joint)).astype(float)


def _laplace_factor(x, sigma=1, scale=2):
    """The Bayes factor of a Laplace slab, in mpmath."""
    z, a = mp.mpf(float(x)) / sigma, mp.mpf(sigma) / scale
    return a / 2 * sum(mp.ncdf(u - a) / mp.npdf(u - a) for u in (z, -z))


def _enumeration(x, log_prior):
    """Every support's probability, the log odds and the log evidence, for the default slab."""
    n = len(x)
    with mp.workdps(60):
        factors = [_laplace_factor(value) for value in x]
        prior = [mp.exp(float(value)) for value in log_prior]
        mass = {
            s: prior[sum(s)] / math.comb(n, sum(s)) * mp.fprod(itertools.compress(factors, s))
            for s in itertools.product((0, 1), repeat=n)
        }
        total = mp.fsum(mass.values())
        sides = [
            [mp.log(mp.fsum(m for s, m in mass.items() if s[i] == bit)) for bit in (0, 1)]
            for i in range(n)
        ]
        null = mp.fprod(mp.npdf(float(value)) for value in x)
        return SimpleNamespace(
            supports={s: float(m / total) for s, m in mass.items()},
            log_odds=np.array([float(inside - outside) for outside, inside in sides]),
            log_evidence=float(mp.log(total * null / mp.fsum(prior))),
        )


@pytest.fixture(scope="session")
def oracle():
    return SimpleNamespace(
        recursion=_recursion,
        enumeration=_enumeration,
        laplace_factor=_laplace_factor,
        prior=lambda table: SimpleNamespace(logpmf=lambda k: np.asarray(table, float)[k]),
    )
