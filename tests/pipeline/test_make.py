"""The real Makefile and runner, on a small project."""

import io
import json
import os
import shutil
import signal
import sys
import time

import pytest
from PIL import Image, PngImagePlugin

SMALL, PICTURE = "notebooks/chapter/small.ipynb", "figures/chapter/small-line.png"


def rerun(project):
    result = project.make("notebooks")
    assert result.returncode == 0, result.stderr
    return {line.partition("chapter/")[2].partition(":")[0] for line in result.stdout.splitlines()}


def append(path, text="\n# edited\n"):
    path.write_bytes(path.read_bytes() + text.encode())


def test_figures_are_published_once_and_text_stays_text(project):
    assert set(project.published()) == {
        "README.md",
        "small.json",
        "small-line.png",
        "with space.json",
    }
    assert (
        r"A \<b\>line\</b\> \| \*one\*" in (project.root / "figures/chapter/README.md").read_text()
    )
    assert "size &lt;b&gt;is" in (project.root / SMALL).read_text("utf-8")
    assert rerun(project) == set()


CHANGES = {
    "fresh clone": (lambda root: shutil.rmtree(root / "build"), {"small", "with space"}),
    "loaded module": (lambda root: append(root / "src/companion/sequence/toy.py"), {"small"}),
    "other module": (lambda root: append(root / "src/companion/posterior/priors.py"), set()),
    "data file": (lambda root: append(root / "size.txt", "\n"), {"with space"}),
    "lost figure": (lambda root: (root / PICTURE).unlink(), {"small"}),
    "junk figure": (lambda root: (root / PICTURE).write_text("junk"), {"small"}),
    "wrong figure": (lambda root: Image.new("RGB", (200, 200)).save(root / PICTURE), {"small"}),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_reruns_just_its_notebooks_and_gives_the_same_bytes(project, change):
    before = project.published(), (project.root / SMALL).read_bytes()
    edit, expected = CHANGES[change]
    edit(project.root)
    assert rerun(project) == expected
    assert (project.published(), (project.root / SMALL).read_bytes()) == before


def test_the_same_picture_in_other_bytes_is_not_rewritten(project):
    other, note = io.BytesIO(), PngImagePlugin.PngInfo()
    note.add_text("made", "elsewhere")
    Image.open(project.root / PICTURE).save(other, "PNG", pnginfo=note)
    (project.root / PICTURE).write_bytes(other.getvalue())
    assert rerun(project) == {"small"}
    assert (project.root / PICTURE).read_bytes() == other.getvalue()


def test_a_file_edited_during_the_run_or_used_by_a_subprocess_counts(project):
    report = "from companion.experiment import Report\nReport().finish()"
    project.write(body=f"open('size.txt').read()\nopen('size.txt', 'a').write(' ')\n{report}")
    project.write("with space", f"import os\nos.system('true')\n{report}")
    assert rerun(project) == {"small", "with space"}
    append(project.root / "src/companion/posterior/priors.py")
    assert rerun(project) == {"small", "with space"}


def test_a_deleted_notebook_takes_its_figures_along(project):
    (project.root / SMALL).unlink()
    rerun(project)
    assert set(project.published()) == {"README.md", "with space.json"}


def test_anything_short_of_holding_stops_the_build_and_keeps_the_old_files(project):
    before = project.published()
    project.write(size=-1)
    project.write("vague", size=3)
    project.write("quits", "import sys; sys.exit(0)")
    project.write("dies", "import os; os._exit(0)")
    project.write("silent", "size")
    for _ in range(2):
        result = project.make("figures")
        assert result.returncode != 0 and "5 of 5 notebooks" in result.stderr
    for cause in ("fails (theorem)", "inconclusive (control)", "SystemExit", "died", "finish()"):
        assert cause in result.stderr
    assert project.published() == before


def test_an_interrupt_is_one_line_and_leaves_no_process(project):
    project.write(body="import os, time\nopen('pid', 'w').write(str(os.getpid()))\ntime.sleep(600)")
    command = sys.executable, "-m", "companion.pipeline", "build"
    process = project.start(
        *command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    )
    pid = project.root / "pid"
    while process.poll() is None and not (pid.exists() and pid.read_text()):
        time.sleep(0.05)
    process.send_signal(signal.SIGINT)
    assert process.communicate()[1] == "Interrupted. Every file is whole.\n"
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)


def test_run_uses_the_parameters_and_leaves_figures_alone(project):
    before, label = project.published(), "$(shell touch made) `touch made` $HOME"
    result = project.make("run", f"NOTEBOOK={SMALL}", f"PARAMS=size=5e2 label={label}")
    assert result.returncode == 0, result.stderr
    [record] = project.root.glob("build/run/**/small.json")
    claim = json.loads(record.read_bytes())["claims"][0]
    assert claim["measured"] == "500" and claim["statement"].endswith(label)
    assert project.published() == before and not (project.root / "made").exists()
    refused = project.make("run", f"NOTEBOOK={SMALL}", "PARAMS=sise=5")
    assert refused.returncode != 0 and "size = 2" in refused.stderr


@pytest.mark.parametrize(
    ("size", "passes", "words"),
    [(3, True, "cannot tell"), (7, True, "no case meets"), (0, False, "fails (theorem)")],
)
def test_with_a_readers_parameters_only_a_failed_claim_is_an_error(project, size, passes, words):
    result = project.make("run", f"NOTEBOOK={SMALL}", f"PARAMS=size={size}")
    assert (result.returncode == 0) == passes and words in result.stdout + result.stderr


def test_a_damaged_record_is_named(project):
    (project.root / "figures/chapter/gone.json").write_text("{")
    assert "figures/chapter/gone.json is damaged" in project.make("figures").stderr


def test_nbval_sees_a_changed_figure(project, pytestconfig):
    for name in ("conftest.py", "requirements.lock"):
        shutil.copy(pytestconfig.rootpath / name, project.root)
    path = project.root / SMALL
    path.write_text(path.read_text("utf-8").replace("[0, 1, size]", "[0, 1, -50]"), "utf-8")
    result = project.call(sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", SMALL)
    if "1 failed" not in result.stdout and "conda" in sys.version:
        pytest.skip("pictures are compared only under the pinned matplotlib")
    assert "-line.png differs" in result.stdout
