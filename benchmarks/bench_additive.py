"""Rates, laws, limits and the tests that know the sparsity. No package does these jobs."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from harness import Case

from companion import additive
from companion.additive import Sobolev


def simulated_tail(p: int, d: int, r: float, x: float) -> float:
    """P(T > x) from every column's energy, to a standard error of 1e-3 at a chance of 0.05."""
    rng, centre, hits = np.random.default_rng(0), additive.conditional_mean(d, r), 0
    for _ in range(475):
        energies = rng.chisquare(d, (100, p))
        hits += (np.where(energies >= d + r * r, energies - centre, 0).sum(axis=1) > x).sum()
    return hits / 47_500


def exact_tail(p: int, d: int, r: float, x: float, energies: tuple[float, ...] = ()) -> float:
    return additive.thresholded_law(p=p, d=d, r=r, energies=energies).sf(x)


def cases() -> Iterator[Case]:
    spectrum = Sobolev(1)
    for size, p, n in [("p = 1e4, n = 1e3", 10**4, 1e3), ("p = n = 1e300", 10**300, 1e300)]:
        yield Case(
            "separation_rate", size, partial(additive.separation_rate, spectrum, p=p, s=10, n=n)
        )
    yield Case("Kernel", "1024 nodes", partial(additive.Kernel, np.minimum))

    law = (10**4, 8, 4.5, additive.thresholded_law(p=10**4, d=8, r=4.5).isf(0.05))
    name = "thresholded_law, sf"
    yield Case(
        name,
        "p = 1e4",
        partial(exact_tail, *law),
        partial(simulated_tail, *law),
        "simulation to s.e. 1e-3",
    )
    yield Case(name, "p = 10", partial(exact_tail, 10, 1, 1, 5))
    yield Case(name, "p = 1e12, 3 pass", partial(exact_tail, 10**12, 3, 7.4, 5))
    yield Case(name, "p = 1e12, 1e11 pass", partial(exact_tail, 10**12, 3, 1, 1e6))
    yield Case(name, "p = 1e12, tail near 1e-100", partial(exact_tail, 10**12, 3, 7.4, 600))
    yield Case(name, "p = 1e12, 3 active", partial(exact_tail, 10**12, 3, 7.4, 5, (40, 60, 80)))
    yield Case(
        "thresholded_law, isf",
        "p = 1e12",
        lambda: additive.thresholded_law(p=10**12, d=3, r=7.4).isf(1e-6),
    )

    for p, s, n in [(1e2, 1, 1e3), (1e12, 1e6, 1e8), (1e12, 1e12, 1e8)]:
        size = f"p = {p:.0e}, s = {s:.0e}, n = {n:.0e}"
        setting = {"p": p, "s": s, "n": n}
        d, r = additive.tune(spectrum, **setting)
        yield Case(
            "detection_limits", size, partial(additive.detection_limits, spectrum, **setting)
        )
        yield Case(
            "detection_radius",
            size,
            partial(additive.detection_radius, spectrum, d=d, r=r, **setting),
        )

    for p in (100, 1_000_000):
        x = additive.sample_model(np.zeros((16, p)), n=1e4, rng=0)
        test = partial(additive.minimax_test, x, spectrum, s=3, n=1e4)
        yield Case(
            "minimax_test",
            f"16 x {p:,}",
            test,
            lambda x=x: (x**2).sum(axis=0),
            "the energies alone",
        )
