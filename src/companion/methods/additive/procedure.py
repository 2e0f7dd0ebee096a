"""Kotekal and Gao's test on a regression table, calibrated by resampling."""

from typing import Any, Literal

import numpy as np

from companion._common.tabular import check_aligned
from companion._common.types import IntArray
from companion._common.validation import count
from companion.additive.table import Cells, resampling_pvalue
from companion.methods.additive.adjustment import Adjustment
from companion.methods.additive.columns import Predictors, read_groups, read_response
from companion.methods.additive.components import fit_component
from companion.methods.additive.resampling import Resampler
from companion.methods.additive.response import Response
from companion.methods.additive.result import AdditiveTestResult
from companion.methods.additive.sweep import informative_columns, sweep

MIN_UNITS = 6
MAX_RESAMPLES = 10**6
_COMPONENTS = 3


def additive_test(
    X: Any,
    y: Any,
    *,
    null: Literal["no_effect", "independence"] = "no_effect",
    covariates: Any = None,
    strata: Any = None,
    clusters: Any = None,
    n_resamples: int = 999,
    rng: np.random.Generator | int | None = None,
) -> AdditiveTestResult:
    """Test whether any column of X has an effect on y, linear or not, sparse or dense.

    Each column is expanded in up to 16 orthonormal functions. The statistics of Kotekal and Gao
    are scanned over the number of functions and the number of active columns, and the whole scan
    is calibrated by resampling y, so the columns may depend on each other in any way.

    Parameters
    ----------
    X : array_like or DataFrame, shape (n, p)
        Continuous, tied, binary or categorical columns. Text and unordered pandas categoricals
        are categorical. Columns that carry no information are dropped and reported.
    y : array_like or Series, shape (n,)
        A numeric or binary response.
    null : {"no_effect", "independence"}
        "no_effect" says that the mean of y does not depend on X. The noise may be exchangeable,
        or symmetric with a variance that depends on X. "independence" says that y does not depend
        on X at all. It has more power, but can also reject because the variance changes.
    covariates : array_like or DataFrame, optional
        Columns to adjust for, by cubic splines if numeric and by dummies if categorical.
    strata : array_like, optional
        A label for each row, such as its batch. Each stratum has its own mean and noise law, and
        rows are only permuted within it.
    clusters : array_like, optional
        A label for each row, such as its subject or cage. Rows of a cluster may be dependent, and
        are resampled together.
    n_resamples : int
        The smallest possible p-value is 1 / (1 + n_resamples). At most a million.
    rng : Generator or int, optional
        The source of the resamples, or a seed for it.

    Returns
    -------
    AdditiveTestResult
        The p-value, the winning cell of the scan, and familywise p-values for the columns.

    Raises
    ------
    ValueError
        For a missing or infinite value, a constant y, fewer than 6 rows or clusters, or
        arguments whose lengths or indexes differ.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 500))
    >>> y = np.abs(X[:, 7]) + rng.normal(size=200) / 2
    >>> result = additive_test(X, y, rng=rng)
    >>> result.pvalue, int(result.to_frame().index[0])
    (0.001, 7)
    """
    if not isinstance(null, str) or null not in ("no_effect", "independence"):
        raise ValueError(f"null must be 'no_effect' or 'independence', got {null!r}")
    n_resamples = count("n_resamples", n_resamples, high=MAX_RESAMPLES)
    if X is None or y is None:
        raise ValueError("X and y are both required")
    n = check_aligned(X=X, y=y, covariates=covariates, strata=strata, clusters=clusters)
    if n < MIN_UNITS:
        raise ValueError(f"too few rows: X has {n}, and the test needs at least {MIN_UNITS}")
    table, values, units = Predictors("X", X), read_response(y), _read_clusters(clusters)
    adjustment = Adjustment(
        np.zeros(n, dtype=np.intp) if strata is None else read_groups("strata", strata),
        None if covariates is None else Predictors("covariates", covariates),
    )
    response = Response(values, adjustment)
    kept, reasons = informative_columns(table, adjustment)
    if not len(kept):
        raise ValueError(
            f"X has no column left to test: column {table.labels[0]!r} is {reasons[0]}"
        )

    # Each half has its own stream, so that both nulls see the same permutations.
    first, second = map(np.random.default_rng, np.random.default_rng(rng).integers(2**63, size=2))
    halves = {
        "permutation": Resampler(
            response.scores, adjustment, units, first, exchange=True, spread=response.spread
        )
    }
    if null == "no_effect":
        halves["sign_flip"] = Resampler(
            response.residual, adjustment, units, second, exchange=False
        )
    cells = Cells(len(kept), adjustment.freedom)
    statistics, energies = sweep(table, kept, adjustment, cells, list(halves.values()), n_resamples)

    evidence = [cells.evidence(half) for half in statistics]
    combined = [cells.combine(half) for half in evidence]
    pvalues = [float(resampling_pvalue(half[0], half)) for half in combined]
    deciding = max(range(len(halves)), key=lambda half: (pvalues[half], -combined[half][0]))
    best = np.unravel_index(np.argmax(evidence[deciding][0] + cells.log_weights), cells.shape)

    by_column = [cells.column_scores(half[kept]) for half in energies]
    column_pvalues = np.maximum.reduce(
        [
            resampling_pvalue(score, cells.column_scores(half[:, :, 0])[0])
            for (score, _), half in zip(by_column, statistics, strict=True)
        ]
    )
    column_scores, column_truncations = by_column[0]
    leaders = np.lexsort((-column_scores, column_pvalues))[:_COMPONENTS]
    return AdditiveTestResult(
        pvalue=pvalues[deciding],
        statistic=float(combined[deciding][0]),
        null=null,
        truncation=cells.truncations[best[0]],
        sparsity=cells.sparsities[best[1]],
        columns=tuple(table.labels[j] for j in kept),
        column_pvalues=column_pvalues,
        column_scores=column_scores,
        column_truncations=column_truncations,
        dropped={table.labels[j]: reason for j, reason in reasons.items()},
        scheme_pvalues=dict(zip(halves, pvalues, strict=True)),
        truncations=tuple(cells.truncations),
        sparsities=tuple(cells.sparsities),
        evidence=evidence[deciding][0].copy(),
        components=tuple(
            fit_component(table, kept[i], column_truncations[i], response.residual, adjustment)
            for i in leaders
        ),
        n=n,
        n_resamples=n_resamples,
    )


def _read_clusters(clusters: Any) -> IntArray | None:
    if clusters is None:
        return None
    codes = read_groups("clusters", clusters)
    found = codes.max() + 1
    if found < MIN_UNITS:
        raise ValueError(
            f"too few clusters: found {found}, and resampling needs at least {MIN_UNITS}. "
            "To compare rows within each group instead, pass the labels as strata"
        )
    return codes if found < len(codes) else None
