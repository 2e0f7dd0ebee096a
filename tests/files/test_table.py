import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from companion.files import Table, grid, read_table, write_table

FRAME = pd.DataFrame(
    {
        "id": range(101, 111),
        "y": [0.5, -1.25, 3, 2.5, -0.75, 1, 4.5, 2, -3.5, 0.25],
        "income": [1200.5, 980, 15000.25, 2300, 1234, 870.5, 4100, 999, 1001, 7650],
        "group": ["red", "blue"] * 5,
    }
)
CLEAN = FRAME.to_csv(index=False)
EUROPEAN = FRAME.to_csv(index=False, sep=";", decimal=",")


def load(path, content=None, **options):
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    table = read_table(path)
    return table.select(["y", *table.predictors(besides=["y"])], **options), table.notes


def assert_clean(frame):
    assert frame.to_numpy().tolist() == FRAME.drop(columns="id").to_numpy().tolist()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        EUROPEAN,
        EUROPEAN.replace("15000,25", "15.000,25"),
        CLEAN.replace("15000.25", '"15,000.25"').replace("-1.25", "−1.25"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "Survey, second wave\nExported 2024\n\n" + CLEAN.replace("\n", "\n,,,\n"),
        CLEAN.replace("id,y,income", "ID,Y,Income").replace("3.0,15000.25,red", "3.0,15000.25,RED"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("id,", ",", 1),
        CLEAN.replace("id,", "visit,", 1),
        FRAME.assign(id=[f"GSM{7**k}" for k in range(10)])
        .rename(columns={"id": "x"})
        .to_csv(index=False),
        FRAME.assign(id=FRAME.id**3 * 1.0).rename(columns={"id": "PatientID"}).to_csv(index=False),
    ],
)
def test_ordinary_files_give_the_clean_table(tmp_path, content):
    frame, notes = load(tmp_path / "a.csv", content)
    assert_clean(frame)
    assert any("identifier" in note for note in notes)


def test_a_workbook_with_a_title_and_a_sheet_of_remarks(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Read me": ["Made up"]}).to_excel(book, sheet_name="Notes", index=False)
        FRAME.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "Survey"
    assert_clean(load(tmp_path / "a.xlsx")[0])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("980.0", "NA"), "line 3 has no value in column 'income'"),
        (CLEAN.replace("980.0", "about 980"), "line 3 has 'about 980' in column 'income'"),
        (CLEAN.replace("980.0", "9_80"), "line 3 has '9_80'"),
        (
            FRAME.assign(income=FRAME.income.map("${}".format)).to_csv(index=False),
            "line 2 has '.1200.5'",
        ),
        (FRAME.assign(income=["5%", "7%"] * 5).to_csv(index=False), "line 2 has '5%'"),
        (CLEAN + "Total,9.25,35335,\n", "line 12 is a summary"),
        (CLEAN + "111,1,2,red,5\n", "line 12 has a value in column 5"),
        (CLEAN.replace("income", "y"), "name 'y' more than once"),
        (CLEAN.replace("red", "Aa").replace("blue", "aa"), "both 'Aa' and 'aa'"),
        ("y;x\n1,234;5\n2,345;7\n", "line 2 has '1,234'.*decimal mark"),
        ("1,2\n3,4\n", "add a header"),
        (CLEAN.replace("red", "réd").encode("cp1252"), "not utf-8 text"),
        (CLEAN.replace("y,", "z,", 1), "no column 'y'"),
        ("y,x\n", "no rows"),
        ("\n", "empty"),
    ],
)
def test_doubtful_files_get_a_message_with_the_cause(tmp_path, content, cause):
    with pytest.raises(ValueError, match=cause):
        load(tmp_path / "a.csv", content)


def test_rows_are_dropped_only_on_request_and_with_a_note(tmp_path):
    frame, notes = load(tmp_path / "a.csv", CLEAN.replace("980.0", ""), drop_incomplete=True)
    assert 3 not in frame.index and len(frame) == 9 and "1 incomplete rows: line 3" in notes[-1]


def test_measurements_are_not_taken_for_identifiers():
    columns = {"lipid": [5, 9, 2, 7] * 3, "case": [0, 1] * 6, "index": np.linspace(0.1, 2, 12)}
    assert Table.of(pd.DataFrame(columns)).identifiers() == {}


def test_one_column_under_a_title_keeps_its_missing_first_value(tmp_path):
    (tmp_path / "a.csv").write_text("Scores\n\nz\nNA\n1.5\n")
    with pytest.raises(ValueError, match="line 4 has no value in column 'z'"):
        read_table(tmp_path / "a.csv").select(["z"])


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.sampled_from(".,")
)
def test_floats_are_read_exactly(values, mark):
    text = [["y"], *([repr(value).replace(".", mark)] for value in values)]
    assert Table(pd.DataFrame(text), decimal=mark).select(["y"]).y.tolist() == values


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "MOST_BYTES", 10)
    with pytest.raises(ValueError, match="the file holds over"):
        load(tmp_path / "a.csv", CLEAN)


def test_exported_text_cannot_run_as_a_formula(tmp_path, monkeypatch):
    monkeypatch.setenv("COMPANION_TABLES", str(tmp_path))
    frame = pd.DataFrame({"value": [-1.5, 2.0]}, pd.Index(["=1+1", "a,b"], name="@id"))
    text = write_table(frame, "out").read_text("utf-8-sig")
    assert text.splitlines() == ["'@id,value", "'=1+1,-1.5", '"a,b",2.0']


def test_estimates_keep_their_labels_when_a_row_is_dropped(tmp_path):
    (tmp_path / "a.csv").write_text("id,beta,SE\n007,1,2\n008,3,\n010,5,6\n")
    table = read_table(tmp_path / "a.csv")
    x, noise = table.estimates("Beta", "se", drop_incomplete=True)
    assert (x.to_dict(), noise.to_dict()) == ({"007": 1, "010": 5}, {"007": 2, "010": 6})
    assert [table.estimates("beta", sigma)[1] for sigma in ("mad", "1.5")] == ["mad", 1.5]
