"""Posterior means from the R packages ashr, ebnm and EbayesThresh, if `Rscript` has them."""

import hashlib
import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np

CACHE = Path(__file__).parents[1] / "build" / "posterior_peers"
# Each is asked only for the posterior mean.
CALLS = {
    "ashr": 'ashr::ash(x, s, outputlevel = "PosteriorMean")$result$PosteriorMean',
    "ashr, normal": 'ashr::ash(x, s, mixcompdist = "normal", outputlevel = "PosteriorMean")'
    "$result$PosteriorMean",
    "ebnm": 'ebnm::ebnm_npmle(x, s, output = "posterior_mean")$posterior$mean',
    "ebnm, point-normal": 'ebnm::ebnm_point_normal(x, s, output = "posterior_mean")$posterior$mean',
    "ebnm, point-Laplace": 'ebnm::ebnm_point_laplace(x, s, output = "posterior_mean")'
    "$posterior$mean",
    "EbayesThresh": 'EbayesThresh::ebayesthresh(x, sdev = s, threshrule = "mean")',
}
SCRIPT = """
files <- commandArgs(TRUE); n <- {n}; rows <- {rows}
data <- array(readBin(files[1], "double", 2 * n * rows), c(n, rows, 2))
fit <- function(x, s) {{ if (all(s == s[1])) s <- s[1]; suppressWarnings({call}) }}
invisible(fit(head(data[, 1, 1], 100), head(data[, 1, 2], 100)))
time <- system.time(means <- sapply(1:rows, function(i) fit(data[, i, 1], data[, i, 2])))
writeBin(c(means, (time[[1]] + time[[2]]) / rows), files[2])
"""


@cache
def available(peer):
    """Whether R and the peer's package are installed."""
    command = ["Rscript", "-e", f"loadNamespace('{peer.split(',')[0]}')"]
    return (
        bool(shutil.which("Rscript"))
        and not subprocess.run(command, capture_output=True).returncode
    )


def peer_means(peer, x, sigma, *, cached=True):
    """The posterior means for each row of `x`, and the CPU seconds a row; NaN without the peer."""
    data = np.array([x, np.broadcast_to(sigma, x.shape)])
    script = SCRIPT.format(n=x.shape[1], rows=len(x), call=CALLS[peer])
    result = CACHE / hashlib.sha256(script.encode() + data.tobytes()).hexdigest()[:20]
    if not (cached and result.exists()):
        if not available(peer):
            return np.full(x.shape, np.nan), np.nan
        CACHE.mkdir(parents=True, exist_ok=True)
        given = result.with_suffix(".in")
        data.tofile(given)
        command = ["Rscript", "-e", script.strip().replace("\n", "; "), given, result]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        given.unlink()
    values = np.fromfile(result)
    if not cached:
        result.unlink()
    return values[:-1].reshape(x.shape), values[-1]
