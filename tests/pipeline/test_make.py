"""The real Makefile and runner, on a project of one small notebook."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

ROOT = Path(__file__).parents[2]
BODY = """from matplotlib.figure import Figure
from companion.experiment import Report
report = Report()
figure = Figure((1, 1))
figure.subplots().plot([0, size])
report.figure(figure, "line", "A line")
report.lower_bound("size <b>is</b> positive | " + label, size, 1)
report.control.identity("size is zero", size, 0)
report.finish()"""


def write_notebook(project, body=BODY, size=2):
    cells = [
        nbformat.v4.new_markdown_cell("# Small"),
        nbformat.v4.new_code_cell(f"size = {size}\nlabel = ''", metadata={"tags": ["parameters"]}),
        nbformat.v4.new_code_cell(body),
    ]
    kernel = {"kernelspec": {"name": "gone", "display_name": "Gone", "language": "python"}}
    notebook = nbformat.v4.new_notebook(cells=cells, metadata=kernel)
    nbformat.write(notebook, project / "notebooks/chapter/small.ipynb")


def make(project, *arguments):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("MAKE")}
    command = ["make", f'PY="{sys.executable}"', "ENV=", *arguments]
    return subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)


def published(project):
    return {f.name: f.read_bytes() for f in (project / "figures").rglob("*") if f.is_file()}


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    project = tmp_path_factory.mktemp("template")
    (project / "notebooks/chapter").mkdir(parents=True)
    shutil.copy(ROOT / "Makefile", project)
    (project / "src").mkdir()
    for name in ("requirements.lock", "src/module.py"):
        (project / name).touch()
    write_notebook(project)
    result = make(project, "notebooks")
    assert result.returncode == 0, result.stderr
    return project


@pytest.fixture
def project(template, tmp_path):
    return shutil.copytree(template, tmp_path / "a {project}")


def test_figures_are_published_once_and_text_stays_text(project):
    files = published(project)
    assert set(files) == {"README.md", "small.json", "small-line.png"}
    assert r"size \<b\>is\</b\> positive \|" in files["README.md"].decode()
    assert "size &lt;b&gt;is" in (project / "notebooks/chapter/small.ipynb").read_text()
    result = make(project, "figures")
    assert (result.returncode, result.stdout) == (0, "")


@pytest.mark.parametrize("change", ["fresh clone", "package", "lost figure"])
def test_a_rerun_is_triggered_and_gives_the_same_bytes(project, change):
    stored = project / "notebooks/chapter/small.ipynb"
    before = published(project), stored.read_bytes()
    if change == "fresh clone":
        shutil.rmtree(project / "build")
    elif change == "package":
        (project / "src/module.py").touch()
    else:
        (project / "figures/chapter/small-line.png").unlink()
    assert "chapter/small: claims held 1" in make(project, "notebooks").stdout
    assert (published(project), stored.read_bytes()) == before


@pytest.mark.parametrize(
    ("edit", "cause"),
    [({"size": -1}, "The claim failed"), ({"body": "import sys; sys.exit(0)"}, "report.finish")],
)
def test_a_failed_run_keeps_the_old_files_and_is_retried(project, edit, cause):
    before = published(project)
    write_notebook(project, **edit)
    result = make(project, "figures")
    assert result.returncode != 0 and cause in result.stderr
    assert published(project) == before
    assert "pipeline build" in make(project, "--dry-run", "built").stdout


def test_run_uses_the_parameters_and_leaves_figures_alone(project):
    before, label = published(project), "$(shell touch made) `touch made` $HOME"
    notebook = "NOTEBOOK=notebooks/chapter/small.ipynb"
    result = make(project, "run", notebook, f"PARAMS=size=5e2 label={label}")
    assert result.returncode == 0, result.stderr
    claim = json.loads((project / "build/run/chapter/small.json").read_text())["claims"][0]
    assert claim["measured"] == "500" and claim["statement"].endswith(label)
    assert published(project) == before and not (project / "made").exists()
    refused = make(project, "run", notebook, "PARAMS=sise=5")
    assert refused.returncode != 0 and "size = 2" in refused.stderr
