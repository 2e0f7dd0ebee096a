"""Kotekal and Gao's test on a regression table, calibrated by resampling."""

from functools import partial
from typing import Literal

import numpy as np

from companion._common.tabular import TableLike, VectorLike, check_aligned, labelled
from companion._common.types import FloatArray, IntArray, Seed
from companion._common.validation import count
from companion.additive.table import resampling_pvalue
from companion.methods.additive.adjustment import Adjustment
from companion.methods.additive.columns import Predictors, read_groups, read_response
from companion.methods.additive.components import fit_component
from companion.methods.additive.learning import Learner
from companion.methods.additive.leftover import check_leftover
from companion.methods.additive.resampling import Resampler
from companion.methods.additive.response import residual_of, scores_of
from companion.methods.additive.result import AdditiveTestResult
from companion.methods.additive.survey import informative_columns, suspects
from companion.methods.additive.sweep import Sweep
from companion.methods.additive.terms import read_variables
from companion.methods.additive.weighting import noise_weights

MIN_UNITS = 6
MAX_RESAMPLES = 10**6
_COMPONENTS = 3


def additive_test(
    X: TableLike,
    y: VectorLike,
    *,
    null: Literal["no_effect", "independence"] = "no_effect",
    covariates: "TableLike | VectorLike | None" = None,
    strata: "VectorLike | None" = None,
    clusters: "VectorLike | None" = None,
    missing: Literal["raise", "level"] = "raise",
    n_resamples: int = 999,
    rng: Seed = None,
) -> AdditiveTestResult:
    """Test whether any column of X has an effect on y, linear or not, sparse or dense.

    Each column is expanded in up to 16 orthonormal functions. The statistics of Kotekal and Gao
    are scanned over the number of functions and the number of active columns, and the whole scan
    is calibrated by resampling y, so the columns may depend on each other in any way.

    Parameters
    ----------
    X : array_like or pandas, polars or pyarrow table, shape (n, p)
        Continuous, tied, binary or categorical columns. Text and unordered pandas categoricals
        are categorical. Columns that carry no information are dropped and reported.
    y : array_like or Series, shape (n,)
        A numeric or binary response.
    null : {"no_effect", "independence"}
        "no_effect" says that the mean of y does not depend on X. The noise may be exchangeable,
        or symmetric with a variance that depends on X. "independence" says that y does not depend
        on X at all. It has more power, but can also reject because the variance changes.
    covariates : array_like or DataFrame, optional
        Columns to adjust for, numeric or categorical. Their curves, steps and interactions in
        pairs, and the scale on which they add, are learned from the data.
    strata : array_like, optional
        A label for each row, such as its batch. Each stratum has its own mean and noise law, and
        rows are only permuted within it.
    clusters : array_like, optional
        A label for each row, such as its subject or cage. Rows of a cluster may be dependent, and
        are resampled together.
    missing : {"raise", "level"}
        "level" keeps the missing entries of each column of X as a level of their own, so that
        being missing counts as an effect if it is related to y.
    n_resamples : int
        The most resamples to draw, up to a million. Drawing stops early once the p-value is
        clearly above 0.05. The smallest possible p-value is 1 / (1 + n_resamples).
    rng : Generator or int, optional
        The source of the resamples, or a seed for it.

    Returns
    -------
    AdditiveTestResult
        The p-value, the winning cell of the scan, and familywise p-values for the columns.

    Raises
    ------
    ValueError
        For a missing or infinite value, a constant y, fewer than 6 rows or clusters,
        arguments whose lengths or indexes differ, or a y that depends on a covariate in a way
        that the adjustment cannot remove.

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
    if not isinstance(missing, str) or missing not in ("raise", "level"):
        raise ValueError(f"missing must be 'raise' or 'level', got {missing!r}")
    n_resamples = count("n_resamples", n_resamples, high=MAX_RESAMPLES)
    if X is None or y is None:
        raise ValueError("X and y are both required")
    X, y, covariates, strata, clusters = labelled(X, y, covariates, strata, clusters)
    n = check_aligned(X=X, y=y, covariates=covariates, strata=strata, clusters=clusters)
    if n < MIN_UNITS:
        raise ValueError(f"too few rows: X has {n}, and the test needs at least {MIN_UNITS}")
    table = Predictors("X", X, keep_missing=missing == "level")
    values, units = read_response(y), _read_clusters(clusters)
    adjustment, adjusted = _adjust(table, values, covariates, strata, units)
    kept, reasons = informative_columns(table, adjustment)
    if not len(kept):
        raise ValueError(
            f"X has no column left to test: column {table.labels[0]!r} is {reasons[0]}"
        )

    schemes = _schemes(null, table, values, adjustment, units, rng)
    distinct = list(dict.fromkeys(schemes.values()))
    sweep = Sweep(table, kept, adjustment, distinct)
    sweep.run(n_resamples)
    cells, pvalues, combined = sweep.cells, sweep.pvalues, sweep.combined
    deciding = max(range(len(distinct)), key=lambda one: (pvalues[one], -combined[one][0]))
    evidence = sweep.evidence[deciding][0].copy()
    best = np.unravel_index(np.argmax(evidence + cells.log_weights), cells.shape)

    scores, truncations = cells.column_scores(sweep.energies[:, kept])
    largest = cells.column_scores(sweep.statistics[..., 0])[0]
    column_pvalues = np.maximum.reduce(list(map(resampling_pvalue, scores, largest)))
    leaders = np.lexsort((-scores[0], column_pvalues))[:_COMPONENTS]
    residual = residual_of(values, adjustment)
    return AdditiveTestResult(
        pvalue=pvalues[deciding],
        statistic=float(combined[deciding][0]),
        null=null,
        truncation=cells.truncations[best[0]],
        sparsity=cells.sparsities[best[1]],
        columns=tuple(table.labels[j] for j in kept),
        column_pvalues=column_pvalues,
        marginal_pvalues=sweep.pool.pvalues(sweep.energies[:, kept]),
        column_scores=scores[0],
        column_truncations=truncations[0],
        dropped={table.labels[j]: reason for j, reason in reasons.items()},
        adjusted=tuple(adjusted),
        scheme_pvalues={name: pvalues[distinct.index(one)] for name, one in schemes.items()},
        truncations=tuple(cells.truncations),
        sparsities=tuple(cells.sparsities),
        evidence=evidence,
        components=tuple(
            fit_component(table, kept[i], truncations[0, i], residual, adjustment) for i in leaders
        ),
        n=n,
        n_resamples=len(combined[0]) - 1,
    )


def _adjust(
    table: Predictors, y: FloatArray, covariates: object, strata: object, clusters: IntArray | None
) -> tuple[Adjustment, list[str]]:
    """Return the adjustment, and what it removes in words."""
    codes = np.zeros(len(y), dtype=np.intp) if strata is None else read_groups("strata", strata)
    adjustment = Adjustment(codes)
    adjustment.check_freedom()
    adjusted = [f"{len(adjustment.strata)} strata"] * (not adjustment.trivial)
    variables = [] if covariates is None else read_variables(Predictors("covariates", covariates))
    if variables:
        learner = Learner(y, adjustment, variables, clusters)
        learner.learn(suspects(table, residual_of(y, learner.adjustment), learner.adjustment))
        adjustment, adjusted = learner.adjustment, adjusted + learner.description
    if adjustment.explains(y):
        raise ValueError("y is constant once the strata and covariates are accounted for")
    if variables:
        check_leftover(residual_of(y, adjustment), variables, clusters)
    return adjustment, adjusted


def _schemes(
    null: str,
    table: Predictors,
    y: FloatArray,
    adjustment: Adjustment,
    clusters: IntArray | None,
    rng: Seed,
) -> dict[str, Resampler]:
    """Return the ways of resampling that must all agree before the null is rejected."""
    # Both nulls see the same draws. Shared signs keep the larger p-value from gaining by chance.
    orders, signs = np.random.default_rng(rng).integers(2**63, size=2)
    resampler = partial(Resampler, adjustment=adjustment, clusters=clusters)
    scores, residual = scores_of(y, adjustment), residual_of(y, adjustment)
    schemes = {"permutation": resampler(scores, rng=orders, exchange=True)}
    if len(adjustment.basis):
        # Even under independence, the noise may change with the covariates.
        schemes["score_flip"] = resampler(scores, rng=signs, exchange=False)
    if null == "independence":
        return schemes
    weights = noise_weights(table, residual)
    schemes["sign_flip"] = resampler(residual, rng=signs, exchange=False, weights=weights)
    if weights is not None:
        # Evened out, the residuals are nearly exchangeable, however skewed they are.
        schemes["weighted_permutation"] = resampler(
            residual, rng=orders, exchange=True, weights=weights
        )
    elif "score_flip" in schemes and np.array_equal(scores, residual):
        schemes["score_flip"] = schemes["sign_flip"]
    return schemes


def _read_clusters(clusters: object) -> IntArray | None:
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
