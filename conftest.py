"""Settings for the unit tests, the doctests and nbval's kernels."""

import base64
import os
import tempfile
from pathlib import Path

from companion.pipeline.runner import KERNEL_ENVIRONMENT

ROOT = Path(__file__).parent

# Before numpy loads, so that this process too keeps to one thread.
os.environ.update(KERNEL_ENVIRONMENT, COMPANION_TABLES=str(ROOT / "build/test"))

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
_PINNED = f"matplotlib=={matplotlib.__version__}" in (ROOT / "requirements.lock").read_text("utf-8")
_COMPARE_PICTURES = _PINNED and matplotlib.ft2font.__freetype_build_type__ == "local"


class Cell(nbval.plugin.IPyNbCell):
    """nbval's cell, which also compares each figure with the stored one."""

    def compare_outputs(self, test, ref, skip_compare=None):
        # An explorer's numbers can differ in the last digit. Its still picture is compared.
        if not super().compare_outputs(test, ref, (*self.parent.skip_compare, records.PLOTLY)):
            return False
        new, old = (records.pictures({"cells": [{"outputs": x}]}, "") for x in (test, ref))
        self.comparison_traceback = [
            f"The figure *{name} differs from the stored one; make notebooks redraws it."
            for name in (new if _COMPARE_PICTURES else ())
            if name not in old
            or not same_picture(*(base64.b64decode(x[name]["image/png"]) for x in (new, old)))
        ]
        return not self.comparison_traceback


nbval.plugin.IPyNbCell = Cell
