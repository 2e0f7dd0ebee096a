"""Settings for the unit tests, the doctests and nbval's kernels."""

import os
import tempfile
from pathlib import Path

from companion.pipeline.runner import KERNEL_ENVIRONMENT

# Before numpy loads, so that this process too keeps to one thread.
os.environ.update(KERNEL_ENVIRONMENT, COMPANION_TABLES=str(Path(__file__).parent / "build/test"))

import matplotlib
import nbval.kernel
from hypothesis import settings
from jupyter_client.manager import KernelManager

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

if os.name == "posix":
    # Socket files, because parallel kernels can race for a TCP port. A worker runs one at a time.
    _sockets = tempfile.TemporaryDirectory()
    nbval.kernel.KernelManager = lambda **options: KernelManager(
        transport="ipc", ip=f"{_sockets.name}/kernel", **options
    )
