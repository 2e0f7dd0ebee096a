"""Print the benchmark tables: ``python benchmarks/run.py [additive posterior ...]``."""

import os
import sys
from importlib import import_module
from pathlib import Path

from harness import row

from companion.pipeline.runner import KERNEL_ENVIRONMENT

if __name__ == "__main__":
    os.environ.update({k: v for k, v in KERNEL_ENVIRONMENT.items() if k.endswith("THREADS")})
    found = sorted(f.stem.removeprefix("bench_") for f in Path(__file__).parent.glob("bench_*.py"))
    for name in sys.argv[1:] or found:
        print(f"\n### {name}\n")
        print(
            "| Function | Size | Time | Peer or floor | Its time | Ours is |\n" + "|---" * 6 + "|"
        )
        for case in import_module(f"bench_{name}").cases():
            print(row(case), flush=True)
