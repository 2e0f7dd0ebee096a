import subprocess
import sys
import tomllib
from pathlib import Path

import yaml
from packaging.requirements import Requirement

import companion

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
WANTED = PROJECT["dependencies"] + sum(PROJECT["optional-dependencies"].values(), [])


def test_conda_lists_what_pyproject_does():
    *conda, pip = yaml.safe_load((ROOT / "environment.yml").read_text("utf-8"))["dependencies"]
    listed = {entry.replace("-base", "") for entry in conda + pip["pip"]}
    assert listed == {*WANTED, "make", "pip", "--editable .", "python" + PROJECT["requires-python"]}


def test_the_lock_pins_every_requirement_with_no_address():
    pins = [
        Requirement(line) for line in (ROOT / "requirements.lock").read_text("utf-8").splitlines()
    ]
    assert all(pin.url is None and str(pin.specifier).startswith("==") for pin in pins)
    for wanted in map(Requirement, WANTED):
        versions = [str(pin.specifier)[2:] for pin in pins if pin.name == wanted.name]
        assert versions and all(version in wanted.specifier for version in versions), wanted


def test_the_methods_load_neither_matplotlib_nor_jupyter():
    script = (
        "import sys, companion; assert 'numpy' not in sys.modules\n"
        "[getattr(companion, name) for name in companion.__all__]\n"
        "print([m for m in ('matplotlib', 'IPython', 'papermill', 'nbformat') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_the_version_is_the_same_wherever_it_is_given():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text("utf-8"))
    assert citation["version"] == companion.__version__
    assert f"\n## {companion.__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")


def test_a_method_also_goes_by_its_chapters_name():
    from companion.additive.table import additive_test
    from companion.posterior import sparse_posterior
    from companion.regression import coefficient_interval
    from companion.sequence import sequence_test

    for method in (additive_test, coefficient_interval, sequence_test, sparse_posterior):
        assert method is getattr(companion, method.__name__)
        assert method.__module__.startswith("companion.methods.")
