"""A column of estimates with their noise level, in the forms that tables of results give it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from companion._common.tabular import listing
from companion.files.cells import Names, number

if TYPE_CHECKING:
    from companion.files.table import Table

_OFFERS = {
    r"(.*[\W_]|lfc)?(se|sem|sd|sigma)([\W_].*|beta)?|.*st\w*\W*err.*": "sigma={} (standard errors)",
    r"p([\W_]?val(ue)?)?|pr\(.*": "pvalue={} (unadjusted two-sided p-values)",
    r"(.*[\W_])?(l95|lcl|lci|lo|low|lower)([\W_].*)?": "interval={},UPPER (ends of intervals)",
}
_RATIO = re.compile(r"(?i)(a?or|a?hr|rr|irr|exp\W.*|(odds|hazard|risk|rate)[\W_]*ratios?)")


@dataclass(frozen=True)
class Estimates:
    """What `Table.estimates` reads. It unpacks as ``x, sigma``.

    Parameters
    ----------
    x : Series
        The estimates, labelled by the file's first identifier, or else by line.
    sigma : Series, float or "mad"
        Their noise level.
    df : Series, float or None
        Its degrees of freedom, if they were given.

    Examples
    --------
    >>> x, sigma = Estimates(pd.Series([0.5, 3.0]), 1.0, None)
    """

    x: pd.Series
    sigma: Any
    df: Any

    def __iter__(self) -> Iterator[Any]:
        return iter((self.x, self.sigma))


def _ask_for_noise(table: "Table", name: str) -> str:
    offers = [
        offer.format(other)
        for pattern, offer in _OFFERS.items()
        for other in table.names
        if other != name and re.fullmatch(pattern, other, re.IGNORECASE)
    ]
    offers = offers[:6] or ["sigma=COLUMN (standard errors)"]
    offers += ["sigma=NUMBER (1 for z-scores)"]
    return f"sigma, the noise level of {name!r}, is required. Set {', or '.join(offers)}"


def _refuse(bad: pd.Series, why: str) -> None:
    if bad.any():
        raise ValueError(f"line {bad.idxmax()} has {why}")


def _looks_like_ratios(x: pd.Series) -> bool:
    low, high = x.quantile([0.1, 0.9])
    central = len(x) >= 8 and low < 1 < high and 2 / 3 < x.median() < 3 / 2
    return x.min() > 0 and (central or bool(_RATIO.fullmatch(str(x.name))))


def estimates(
    table: "Table",
    name: str,
    sigma: str | float = "",
    *,
    pvalue: str = "",
    interval: Names = (),
    interval_level: float = 0.95,
    df: str | float = "",
    transform: str = "",
    drop_incomplete: bool = False,
) -> Estimates:
    """Estimates, their noise level and its degrees of freedom, ready for the methods.

    Parameters
    ----------
    name : str
        The column of estimates.
    sigma : str or float
        A number, a column of standard errors, or "mad", which is passed on.
    pvalue : str
        Instead of `sigma`, a column of two-sided p-values to recover it from.
    interval : list of str
        Instead of `sigma`, the columns of the lower and upper ends of confidence intervals.
    interval_level : float, optional
        The confidence level of those intervals.
    df : str or float, optional
        The degrees of freedom of estimated standard errors: a number or a column.
    transform : {"", "log", "none"}, optional
        "log" takes the logarithm of ratios and of their intervals; `sigma` must then be that of
        the logarithm. By default, values that look like ratios are an error.
    drop_incomplete : bool, optional
        Leave out, with a note, each row with a missing value.

    Examples
    --------
    >>> from companion.files import Table
    >>> table = Table.of(pd.DataFrame({"OR": [2.0, 0.5], "from": [1, 0.125], "to": [4, 2]}))
    >>> x, sigma = table.estimates("OR", interval=["from", "to"], transform="log")
    >>> (x / sigma).round(2).tolist()
    [1.96, -0.98]
    """
    from scipy.special import stdtrit

    name, ends = table.find(name), table.find_all(interval)
    if transform not in ("", "log", "none"):
        raise ValueError(f"transform must be log or none, got {transform!r}")
    ways = (sigma != "") + bool(pvalue) + bool(ends)
    if ways != 1:
        raise ValueError(
            "give only one of sigma, pvalue and interval" if ways else _ask_for_noise(table, name)
        )
    if len(ends) not in (0, 2) or not 0 < interval_level < 1:
        raise ValueError("interval needs two columns, and interval_level a number such as 0.95")
    given = {"sigma": sigma, "pvalue": pvalue, "df": df}
    values: dict[str, Any] = {k: v if v == "mad" else number(str(v), ".") for k, v in given.items()}
    columns = {k: table.find(str(v)) for k, v in given.items() if v != "" and values[k] is None}
    names = [name, *ends, *columns.values()]
    frame = table.select(names, numeric=names, drop_incomplete=drop_incomplete)
    if not transform and _looks_like_ratios(frame[name]):
        raise ValueError(
            f"the values of {name!r} are all positive and look like ratios, for which 1 means no "
            "effect. Set transform=log to use their logarithm, or transform=none if 0 means none"
        )
    if transform == "log":
        for column in [name, *ends]:
            _refuse(frame[column] <= 0, f"a value of {column!r} that has no logarithm")
        frame = frame.assign(**{column: np.log(frame[column]) for column in [name, *ends]})
        table.notes.append(f"Took the logarithm of {listing([name, *ends])}.")
        if sigma not in ("", "mad"):
            table.notes.append("Took sigma to be the standard error of the logarithm.")
    values |= {key: frame[column] for key, column in columns.items()}
    x, noise, freedom = frame[name], values["sigma"], np.inf if df == "" else values["df"]
    if df == "mad" or not np.all(freedom > 0):
        raise ValueError("df must be above 0")
    if pvalue:
        p = frame[table.find(pvalue)]
        _refuse(~p.between(0, 1), "a p-value outside 0 to 1")
        why = "gives no standard error. Use more digits, or set sigma= or interval="
        _refuse(p.isin([0, 1]) | (x == 0), f"an estimate of 0 or a p-value of 0 or 1, which {why}")
        noise = x.abs() / -stdtrit(freedom, p / 2)
    if ends:
        low, high = frame[ends].min(axis=1), frame[ends].max(axis=1)
        _refuse(~x.between(low, high), f"{name!r} outside its interval")
        if (abs(x - (low + high) / 2) > (high - low) / 10).mean() > 0.5:
            raise ValueError(
                "most intervals are not centred on their estimates; for ratios, set transform=log"
            )
        noise = (high - low) / (2 * stdtrit(freedom, (1 + interval_level) / 2))
    if pvalue or ends:
        table.notes.append(f"Recovered the standard errors from {listing(ends or [pvalue])}.")
    if isinstance(noise, pd.Series):
        _refuse(noise <= 0, "a standard error that is not above 0")
    labels = pd.Index(table.labels(besides=names).loc[frame.index])
    noise, freedom = (
        v.set_axis(labels) if isinstance(v, pd.Series) else v for v in (noise, values["df"])
    )
    return Estimates(x.set_axis(labels), noise, freedom)
