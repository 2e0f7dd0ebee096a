"""Settings for the unit tests, the doctests and nbval's kernels."""

import base64
import os
import tempfile
from pathlib import Path

from companion.pipeline.runner import KERNEL_ENVIRONMENT

# Before numpy loads, so that this process too keeps to one thread.
os.environ.update(KERNEL_ENVIRONMENT, COMPANION_TABLES=str(Path(__file__).parent / "build/test"))

import matplotlib.ft2font
import nbval.kernel
import nbval.plugin
from hypothesis import settings
from jupyter_client.manager import KernelManager

from companion.experiment import records
from companion.experiment.pictures import same_picture

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

if os.name == "posix":
    # Socket files, because parallel kernels can race for a TCP port. A worker runs one at a time.
    # A socket's path holds about 100 characters, which TMPDIR alone can exceed.
    _sockets = tempfile.TemporaryDirectory(dir="/tmp")
    nbval.kernel.KernelManager = lambda **options: KernelManager(
        transport="ipc", ip=f"{_sockets.name}/kernel", **options
    )

# Other versions of matplotlib, and conda's build, lay text out differently.
_LOCK = Path(__file__).with_name("requirements.lock").read_text("utf-8")
_PINNED = f"matplotlib=={matplotlib.__version__}" in _LOCK
_COMPARE_PICTURES = _PINNED and matplotlib.ft2font.__freetype_build_type__ == "local"
_compare_text = nbval.plugin.IPyNbCell.compare_outputs


def _compare_outputs(cell, test, ref):
    """nbval's comparison, which ignores pictures, and then each figure with the stored one."""
    # An explorer's numbers can differ in the last digit. Its still picture is compared.
    if not _compare_text(cell, test, ref, (*cell.parent.skip_compare, records.PLOTLY)):
        return False
    new, old = (records.pictures({"cells": [{"outputs": x}]}, "") for x in (test, ref))
    cell.comparison_traceback = [
        f"The figure *{name} differs from the stored one; make notebooks redraws it."
        for name in (new if _COMPARE_PICTURES else ())
        if name not in old
        or not same_picture(*(base64.b64decode(x[name]["image/png"]) for x in (new, old)))
    ]
    return not cell.comparison_traceback


nbval.plugin.IPyNbCell.compare_outputs = _compare_outputs
