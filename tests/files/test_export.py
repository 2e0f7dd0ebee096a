import pandas as pd

from companion.files import write_table


def test_exported_text_cannot_run_as_a_formula(tmp_path, monkeypatch):
    monkeypatch.setenv("COMPANION_TABLES", str(tmp_path))
    monkeypatch.setenv("COMPANION_ORIGIN", '{"input": "-a.csv"}')
    index = pd.Index(["=1+1", "a,b"], name="@id")
    frame = pd.DataFrame({"value": [-1.5, 2.0], "+note": ["@x", "y"]}, index)
    assert write_table(frame, "out").read_text("utf-8-sig").splitlines() == [
        "'@id,value,'+note,input",
        "'=1+1,-1.5,'@x,'-a.csv",
        '"a,b",2.0,y,\'-a.csv',
    ]


def test_outside_a_run_the_real_path_is_printed(tmp_path, monkeypatch, capsys):
    monkeypatch.delenv("COMPANION_TABLES", raising=False)
    monkeypatch.chdir(tmp_path)
    write_table(pd.DataFrame({"value": [1]}), "out")
    path = tmp_path.resolve() / "build/out.csv"
    assert str(path) in capsys.readouterr().out and path.is_file()
