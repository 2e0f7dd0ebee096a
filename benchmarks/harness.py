"""Timing a function beside its peer or floor."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Case:
    """One row of the table. `run` and `baseline` take no arguments."""

    name: str
    size: str
    run: Callable[[], object]
    baseline: Callable[[], object] | None = None
    baseline_name: str = ""


def seconds(function: Callable[[], object], budget: float = 1.0) -> float:
    """The least CPU time of a call: up to 200 calls, within about `budget` seconds."""
    times: list[float] = []
    while len(times) < 200 and (sum(times) < budget or (len(times) < 2 and sum(times) < 5)):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)


def duration(time: float) -> str:
    """Three significant digits, in seconds or milliseconds."""
    return f"{time:.3g} s" if time >= 0.9995 else f"{1e3 * time:.3g} ms"


def row(case: Case) -> str:
    """Time a case and format it as a row of Markdown."""
    ours, other = seconds(case.run), ["", "", ""]
    if case.baseline:
        theirs = seconds(case.baseline)
        ratio = (
            f"{theirs / ours:,.1f}x faster" if theirs > ours else f"{ours / theirs:.1f}x its time"
        )
        other = [case.baseline_name, duration(theirs), ratio]
    return "| " + " | ".join([case.name, case.size, duration(ours), *other]) + " |"
