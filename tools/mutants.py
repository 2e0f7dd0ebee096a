"""Make each mistake in mutants.toml in a copy of the package, and find a claim that catches it.

Only a failed claim counts: not a crash, a changed output, or a control that passes.
"""

import shutil
import sys
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import rerun

CAUGHT = "ClaimError: The claim failed: "


def verdict(mutant: dict[str, str]) -> tuple[bool, str]:
    """Whether a claim catches the mutant, and which. The expected notebook is tried first."""
    expected = rerun.ROOT / "notebooks" / f"{mutant['notebook']}.ipynb"
    others = [
        path for path in rerun.NOTEBOOKS if path.parent == expected.parent and path != expected
    ]
    with tempfile.TemporaryDirectory() as folder:
        source = Path(shutil.copytree(rerun.ROOT / "src", Path(folder, "src")))
        path = source / "companion" / mutant["file"]
        path.write_text(path.read_text().replace(mutant["old"], mutant["new"]))
        for notebook in [expected, *others]:
            claim = rerun.failure(notebook, source=source).partition(CAUGHT)[2]
            if claim:
                return True, f"{rerun.name(notebook)}: {claim.partition('. Predicted')[0]}"
    return False, "NOT CAUGHT"


if __name__ == "__main__":
    options, caught = rerun.options(__doc__), 0
    listed = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())["mutant"]
    mutants = [m for m in listed if options.only in f"{m['name']} {m['notebook']}"]
    with ThreadPoolExecutor(options.jobs) as pool:
        # A notebook that already fails would seem to catch everything.
        used = sorted({rerun.ROOT / "notebooks" / f"{m['notebook']}.ipynb" for m in mutants})
        for notebook, fault in zip(used, pool.map(rerun.failure, used), strict=True):
            if fault:
                sys.exit(f"{rerun.name(notebook)} fails with no mistake made: {fault}")
        for mutant, (found, where) in zip(mutants, pool.map(verdict, mutants), strict=True):
            caught += found
            print(f"{mutant['name']}\n  {where}", flush=True)
    print(f"{caught} of {len(mutants)} mistakes caught")
    sys.exit(caught < len(mutants) or not mutants)
