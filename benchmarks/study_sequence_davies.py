"""`weighted_chi2_sf` beside `davies` of the R package CompQuadForm.

    python benchmarks/study_sequence_davies.py [path of Rscript]

`davies` takes an absolute tolerance, here 1e-9, and one threshold a call. The thresholds lie
between the quantiles of tail probability 0.99 and 1e-4, where that is accurate enough. "One" is the
mean time of a call with one threshold, over ten of them; "100" is the time for a hundred.
"""

import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import duration, seconds
from scipy import optimize

from companion.sequence import weighted_chi2_logsf, weighted_chi2_sf

R_CODE = """
library(CompQuadForm)
data <- lapply(strsplit(readLines(commandArgs(TRUE)[1]), " "), as.numeric)
w <- data[[1]]; q <- data[[2]]; p <- data[[3]]
run <- function() vapply(q, function(x) davies(x, w, lim = 1e7, acc = 1e-9)$Qq, 0)
time <- function() {
  calls <- 0; start <- proc.time()[[1]]
  while (proc.time()[[1]] - start < 0.05) { run(); calls <- calls + 1 }
  (proc.time()[[1]] - start) / calls / length(q)
}
cat(min(replicate(3, time())), max(abs(run() - p)))
"""


def quantile(weights: np.ndarray, tail: float) -> float:
    return optimize.brentq(
        lambda q: weighted_chi2_logsf(q, weights) - np.log(tail), 0, 50 * weights.sum(), rtol=1e-3
    )


def davies(rscript: str, weights: np.ndarray, q: np.ndarray) -> list[float]:
    """Return its time for one threshold, and its largest gap from our probabilities."""
    with tempfile.TemporaryDirectory() as folder:
        code, data = Path(folder, "davies.R"), Path(folder, "data.txt")
        code.write_text(R_CODE, encoding="utf-8")
        rows = (weights, q, [weighted_chi2_sf(x, weights) for x in q])
        data.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
        output = subprocess.check_output([rscript, code, data], text=True)
    return [float(word) for word in output.split()]


def main(rscript: str) -> None:
    print("| weights | number | one: ours | davies | ratio | 100: ratio | largest gap |")
    print("|---|---|---|---|---|---|---|")
    for size in (10, 30, 100, 300, 1000):
        i = np.arange(1, size + 1)
        for name, w in (("1/i", 1 / i), ("1/i^2", 1 / i**2), ("even in (0, 1]", i / size)):
            q = np.linspace(quantile(w, 0.99), quantile(w, 1e-4), 100)
            one = np.mean([seconds(partial(weighted_chi2_sf, x, w), 0.01) for x in q[::11]])
            hundred = seconds(partial(weighted_chi2_sf, q, w), 0.05)
            theirs, gap = davies(rscript, w, q[::11])
            cells = [name, size, duration(one), duration(theirs), f"{theirs / one:.1f}"]
            cells += [f"{100 * theirs / hundred:.0f}", f"{gap:.0e}"]
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    if not (found := shutil.which(sys.argv[1] if len(sys.argv) > 1 else "Rscript")):
        sys.exit("Rscript was not found; install R and CompQuadForm (conda-forge: r-compquadform)")
    main(found)
