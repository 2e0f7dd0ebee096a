"""The power of `additive_test` at the 5% level, beside six rivals calibrated by permutation."""

import re

import numpy as np
from study_additive_tables import arguments, print_row, real_tables, stream

from companion import additive_test
from companion.methods.additive.comparison import RIVALS, SEVEN_SIGNALS, Design, Signal

N, P, RESAMPLES = 200, 1000, 999
RESPONSES_PER_DESIGN = 250

# These played no part in choosing the basis or the weights.
FRESH_SIGNALS = (
    Signal(2, "step", 0.30),
    Signal(1, "bump", 0.15),
    Signal(5, "cycle", 0.45),
    Signal(10, "exp", 0.50),
    Signal(60, "square", 0.80),
    Signal(100, "exp", 0.60),
    Signal(300, "cycle", 0.80),
)


def uniform_design(rng):
    X = rng.random((N, P))
    return Design(X, quantiles=X)


def rows(files):
    """Yield the name of the columns, a function that draws the design, and the signal."""
    for signal in SEVEN_SIGNALS + FRESH_SIGNALS:
        yield "uniform", uniform_design, signal
    for name, X in real_tables(["fingerprints"], files).items():
        design = Design(X[:N, np.ptp(X[:N], axis=0) > 0])
        for signal in SEVEN_SIGNALS + FRESH_SIGNALS:
            yield name, lambda rng, design=design: design, signal


def power(draw, signal, datasets, paired, rng):
    """Return the power of "independence", the default's loss against it, and the rivals' power.

    The loss is a paired difference, so it is measured on fewer of the data sets.
    """
    rejections, losses = [], []
    for _ in range(-(-datasets // RESPONSES_PER_DESIGN)):
        design = draw(rng)
        responses = np.array([design.response(signal, rng) for _ in range(RESPONSES_PER_DESIGN)])
        options = {"n_resamples": RESAMPLES, "rng": rng}
        pvalues = [
            design.scan_pvalues(responses, **options),
            design.rival_pvalues(responses, **options),
        ]
        rejections.append(np.column_stack(pvalues) <= 0.05)
        for y in responses[: -(-paired * len(responses) // datasets)]:
            result = additive_test(design.X, y, **options)
            losses.append(result.scheme_pvalues["permutation"] <= 0.05 < result.pvalue)
    scan, *rivals = np.concatenate(rejections).mean(axis=0)
    return scan, np.mean(losses) if losses else "", *rivals


if __name__ == "__main__":
    options = arguments(__doc__, datasets=1000, paired=(int, 0, "data sets for the default's loss"))
    print_row("columns", "signal", "R²", "independence", "default loses", *RIVALS)
    print_row(*["---"] * (5 + len(RIVALS)))
    for columns, draw, signal in rows(options.tables):
        name = f"{columns} {signal.s} {signal.shape}"
        if re.search(options.only, name):
            found = power(
                draw, signal, options.datasets, options.paired, stream(options.seed, name)
            )
            print_row(columns, f"{signal.s} {signal.shape}", f"{signal.r2:.2f}", *found)
