"""`weighted_chi2_sf` beside `davies` of the R package CompQuadForm, at equal accuracy.

    python benchmarks/study_sequence_davies.py [path of Rscript]

The thresholds are spread evenly between the quantiles of tail probability 0.99 and 1e-4, where
`davies` works. It takes an absolute tolerance, so it is given the answer: 1e-6 of each probability.
The last column is its default tolerance of 1e-4, which is far less accurate.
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
run <- function(acc) suppressWarnings(
  mapply(function(x, a) davies(x, w, lim = 1e7, acc = a)$Qq, q, acc))
time <- function(acc) {
  calls <- 0; start <- proc.time()[[1]]
  while (proc.time()[[1]] - start < 0.2) { found <- run(acc); calls <- calls + 1 }
  c((proc.time()[[1]] - start) / calls, max(abs(found / p - 1)))
}
cat(time(1e-6 * p), time(1e-4))
"""


def quantile(weights: np.ndarray, tail: float) -> float:
    return optimize.brentq(
        lambda q: weighted_chi2_logsf(q, weights) - np.log(tail), 0, 50 * weights.sum(), rtol=1e-3
    )


def main(rscript: str) -> None:
    print(
        "| weights | number | q | ours | davies | ratio | largest relative gap | ratio, default |"
    )
    print("|---|---|---|---|---|---|---|---|")
    for size in (10, 100, 1000, 10_000):
        i = np.arange(1, size + 1)
        for name, w in (("1/i", 1 / i), ("1/i^2", 1 / i**2), ("even in (0, 1]", i / size)):
            for points in (10, 100):
                q = np.linspace(quantile(w, 0.99), quantile(w, 1e-4), points)
                ours = seconds(partial(weighted_chi2_sf, q, w), budget=0.2)
                with tempfile.TemporaryDirectory() as folder:
                    code, data = Path(folder, "davies.R"), Path(folder, "data.txt")
                    code.write_text(R_CODE)
                    rows = (w, q, weighted_chi2_sf(q, w))
                    data.write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
                    output = subprocess.check_output([rscript, code, data], text=True)
                theirs, gap, default, _ = map(float, output.split())
                cells = [name, size, points, duration(ours), duration(theirs)]
                cells += [f"{theirs / ours:.1f}", f"{gap:.0e}", f"{default / ours:.1f}"]
                print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    if not (found := shutil.which(sys.argv[1] if len(sys.argv) > 1 else "Rscript")):
        sys.exit("Rscript was not found; install R and CompQuadForm (conda-forge: r-compquadform)")
    main(found)
