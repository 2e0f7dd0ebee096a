"""The `companion` command on small files, and the places that runs write to."""

import html
import os
import re
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from companion.pipeline import command, parameters, storage

ROOT = Path(__file__).parents[2]
HOSTILE = "<script>$\\x$ *a* 体重"
RNG = np.random.default_rng(0)


def companion(folder, *arguments):
    call = [sys.executable, "-m", "companion.pipeline.command", *arguments]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "src")}
    return subprocess.run(call, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize("method", command.METHODS)
def test_help_explains_every_setting(method, capsys):
    with pytest.raises(SystemExit):
        command.main([method, "--help"])
    shown, source = (
        " ".join(capsys.readouterr().out.split()),
        storage.read(command.notebook(method)),
    )
    for name in parameters.defaults(source).keys() - {"data"}:
        assert f" {name}=" in shown and parameters.comments(source)[name] in shown
        assert parameters.comments(source)[name]


def test_from_a_file_to_a_report_in_which_text_stays_text(tmp_path):
    rare = np.arange(400) < 6
    columns = {"id": range(400), HOSTILE: 1 * rare, "dose [mg]": RNG.normal(size=400)}
    frame = pd.DataFrame(columns).assign(y=5 * rare + RNG.normal(size=400))
    frame.to_csv(tmp_path / "my <b>.csv", index=False, sep=";", decimal=",")
    done = companion(tmp_path, "additive_test", "my <b>.csv", "--into", "out", "exclude=dose [mg]")
    assert (done.returncode, done.stderr) == (0, "")
    for words in ("There is evidence that 'y'", "Left out column 'id'", "Self-check (holds)"):
        assert words in done.stdout
    assert "Glyph" not in done.stdout
    [folder] = (tmp_path / "out").iterdir()
    assert f"Report: {Path('out', folder.name, 'additive_test.html')}" in done.stdout
    table = pd.read_csv(folder / "additive_test.csv")
    assert table.column.tolist() == [HOSTILE] and table.settings[0] == "'exclude=dose [mg]'"
    assert table.input[0] == str(tmp_path.resolve() / "my <b>.csv")
    page = (folder / "additive_test.html").read_text("utf-8")
    assert html.escape(repr(HOSTILE)) in page and html.escape(table.input[0]) in page
    assert "<script" not in page and "<b>.csv" not in page and "import " not in page
    assert [link[:14] for link in re.findall(r'(?:src|href)="([^"]*)', page)] == ["data:image/png"]


def test_a_refused_file_gets_its_cause_and_leaves_nothing(tmp_path):
    (tmp_path / "a.csv").write_text("gene,y,lfcSE\na,0.5,0.25\nb,-1.5,0.75\n")
    done = companion(tmp_path, "sparse_posterior", "a.csv")
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert "a.csv: sigma, the noise level of 'y', is required. Set sigma=lfcSE" in done.stderr
    assert [file.name for file in tmp_path.iterdir()] == ["a.csv"]
    assert (
        "unknown parameter 'sgma'" in companion(tmp_path, "sequence_test", "a.csv", "sgma=1").stderr
    )


def test_odds_ratios_with_a_correlation_matrix_in_another_order(tmp_path):
    z, matrix = np.array([3.0, 2.5, -0.5]), np.array([[1, 0.8, 0], [0.8, 1, 0.1], [0, 0.1, 1]])
    names = pd.Index(["rs1", "rs2", "rs3"], name="snp")
    ratios = pd.DataFrame({"OR": np.exp(z / 10), "P": 2 * stats.norm.sf(abs(z))}, names)
    ratios.to_csv(tmp_path / "a.csv")
    pd.DataFrame(matrix, names, names).iloc[::-1, [1, 2, 0]].to_csv(tmp_path / "ld.csv")
    settings = "response=or", "pvalue=p", "transform=log", "correlation=ld.csv"
    done = companion(tmp_path, "sequence_test", "a.csv", *settings)
    assert done.returncode == 0, done.stderr
    from companion import sequence_test

    found = pd.read_csv(tmp_path / "a-sequence_test/sequence_test.csv")
    assert found.z.tolist() == pytest.approx(z)
    expected = sequence_test(z, sigma=1, correlation=matrix).pvalue
    assert found.global_pvalue[0] == pytest.approx(expected)


def test_a_category_of_interest_and_a_response_in_words(tmp_path):
    arm, age = RNG.choice(["placebo", "drug"], 200), RNG.normal(size=200)
    cured = RNG.random(200) < np.where(arm == "drug", 0.8, 0.3)
    school = [f"S{k % 20}" for k in range(200)]
    columns = {"y": np.where(cured, "yes", "no"), "arm": arm, "age": age, "school": school}
    pd.DataFrame(columns).sort_values("arm", ascending=False).to_csv(
        tmp_path / "a.csv", index=False
    )
    call = "coefficient_interval", "a.csv", "columns=arm", "self_check=false"
    assert "column 'school' repeats 20 labels" in companion(tmp_path, *call).stderr
    done = companion(tmp_path, *call, "clusters=school")
    assert "compared with 'placebo'" in done.stdout, done.stderr
    found = pd.read_csv(tmp_path / "a-coefficient_interval/coefficient_interval.csv")
    design = np.column_stack([arm == "drug", age, np.ones(200)])
    assert found.estimate[0] == pytest.approx(np.linalg.lstsq(design, cured * 1.0)[0][0], abs=0.01)


TABLE = """import os, time, pandas
from companion.experiment import Report
from companion.files import write_table
write_table(pandas.DataFrame({"size": [size]}), "small")
open(f"started{size}", "w").close()
while size == 4 and not os.path.exists("go"):
    time.sleep(0.05)
1 / size
report = Report()
report.identity("size is itself", size, size)
report.finish()"""


def test_runs_never_mix_whether_they_overlap_or_fail(project):
    def results(folder):
        files = {file.name: file for file in (project.root / folder).glob("small.*")}
        tabled = pd.read_csv(files["small.csv"])["size"][0]
        assert f"size = {tabled}" in files["small.ipynb"].read_text()
        return tabled

    project.write(body=TABLE)
    call = sys.executable, "-m", "companion.pipeline", "run", "notebooks/chapter/small.ipynb"
    slow = project.start(*call, "size=4")
    try:
        while slow.poll() is None and not (project.root / "started4").exists():
            time.sleep(0.05)
        quick = project.call(*call, "size=5")
    finally:
        (project.root / "go").touch()
        slow.communicate()
    assert str(Path("build/run/chapter/small")) in quick.stdout
    assert (results("build/run/chapter"), results("build/run/chapter/small")) == (4, 5)
    assert "ZeroDivisionError" in project.call(*call, "size=0").stderr
    left = {file.name for file in (project.root / "build/run/chapter").iterdir()}
    assert left == {"small", "small.failed.ipynb"}
