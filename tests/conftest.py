"""Oracles for the posterior. They share no code with the package."""

import decimal
import itertools
import math
from decimal import Decimal
from types import SimpleNamespace

import mpmath as mp
import numpy as np
import pytest


def _recursion(log_factors, log_prior):
    """Log odds and the dimension's law, by the quadratic recursion in 28-digit decimals."""
    with decimal.localcontext(Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN):
        factors = [Decimal(float(value)).exp() for value in log_factors]
        n = len(factors)
        prior = [Decimal(float(value)).exp() / math.comb(n, k) for k, value in enumerate(log_prior)]
        future = [np.array(prior)]
        for factor in factors[::-1]:
            future.append(future[-1][:-1] + factor * future[-1][1:])
        past, log_odds = np.array([Decimal(1)]), np.empty(n)
        for i, factor in enumerate(factors):
            ahead = future[n - 1 - i]
            log_odds[i] = (factor * (past @ ahead[1:])).ln() - (past @ ahead[:-1]).ln()
            past = np.append(past, Decimal(0)) + np.append(Decimal(0), past * factor)
        joint = past * future[0]
        return log_odds, (joint / joint.sum()).astype(float)


def _laplace_factor(x, sigma=1, scale=2):
    """The Bayes factor of a Laplace slab, in mpmath."""
    z, a = mp.mpf(float(x)) / sigma, mp.mpf(sigma) / scale
    return a / 2 * sum(mp.ncdf(u - a) / mp.npdf(u - a) for u in (z, -z))


def _enumeration(x, log_prior):
    """Every support's probability, the log odds and the log evidence, for the slab above."""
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
