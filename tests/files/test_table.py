import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from companion.files import Table, grid, read_table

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
NAMED = FRAME.drop(columns="id").set_axis([f"GSM{7**k}" for k in range(10)])
LAST_EMPTY = NAMED.assign(padj=np.nan).to_csv(sep="\t", index_label=False)
TRAILING_TABS = (
    "array\t" + NAMED.to_csv(sep="\t", lineterminator="\t\n").replace("\t\n", "\n", 1)[1:]
)
DAYS = pd.to_datetime([f"2021-{1 + k}-{3 + 2 * k}" for k in range(10)])


def with_column(**columns):
    return FRAME.assign(**columns).to_csv(index=False)


@pytest.fixture
def read(tmp_path):
    def read(content, name="a.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, **options)

    return read


def used(table, **options):
    return table.select(["y", *table.predictors(besides="y")], **options)


def assert_clean(table):
    assert used(table).to_numpy().tolist() == FRAME.drop(columns="id").to_numpy().tolist()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        EUROPEAN,
        "sep=;\n" + EUROPEAN.replace("15000,25", "15.000,25"),
        CLEAN.replace("15000.25", '"15,000.25"').replace("-1.25", "−1.25"),
        FRAME.to_csv(index=False, decimal=","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "Survey, second wave\nExported 2024\n\n" + CLEAN.replace("\n", "\n,,,\n"),
        "# made by a tool, v1, 2020, twice\n# n=10\n" + CLEAN,
        "## a comment\n" * 300 + "#" + CLEAN,
        "# " + CLEAN.replace(",", " "),
        CLEAN + "\nSource: our own survey\n",
        CLEAN.replace("id,y,income", "ID,Y,Income").replace("3.0,15000.25,red", "3.0,15000.25,RED"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("d\n", "d,\n").replace("e\n", "e,\n"),
        CLEAN.replace("id,", ",", 1),
        FRAME.to_string(index=False),
        NAMED.to_csv(index_label="x"),
        NAMED.to_csv(sep="\t", index_label=False),
        NAMED.to_csv(sep=" ", index_label=False, quoting=csv.QUOTE_NONNUMERIC),
        NAMED.to_csv(sep="\t", index_label="gene", lineterminator="\t\n").replace("\t\n", "\n", 1),
        FRAME.assign(id=FRAME.id**3 * 1.0).rename(columns={"id": "PatientID"}).to_csv(index=False),
    ],
)
def test_ordinary_files_give_the_clean_table(read, content):
    table = read(content)
    assert_clean(table)
    assert any("identifier" in note for note in table.notes)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("980.0", "NA"), "line 3 has no value in column 'income'"),
        (CLEAN.replace("980.0", "about 980"), "line 3 has 'about 980' in column 'income'"),
        (CLEAN.replace("980.0", "9_80"), "line 3 has '9_80'"),
        (CLEAN.replace("980.0", "inf"), "line 3 has inf .*not finite"),
        (with_column(income=FRAME.income.map("${}".format)), "line 2 has '.1200.5'"),
        (with_column(income=["5%", "7%"] * 5), "line 2 has '5%'"),
        (with_column(age=[f"{k} months" for k in range(10)]), "line 2 has '0 months'"),
        (with_column(picked=["1,2", "3"] * 5), "line 2 has '1,2' in column 'picked'"),
        (with_column(cost=["1,234", "980"] * 5), "line 2 has '1,234'.*decimal mark"),
        (with_column(day=range(1, 11)), "'day' counts the rows.*keep=.*exclude="),
        (CLEAN.replace("-0.75", "-999"), "line 6 has -999 in column 'y'.*missing=-999"),
        (CLEAN + "111,1,2,red,5\n", "line 12 has a value in column 5"),
        ("A title\n" + CLEAN + "111,1,2,red\n" * 50 + "1,2,3,4,5\n", "in line 63, saw 5"),
        (CLEAN.replace("980.0,blue", '980.0,"blue').replace("1001.0,red", '1001.0,red"'), "quote"),
        (CLEAN.replace(",", " ").replace(" 980.0", ""), "line 3 has too few cells"),
        (CLEAN.replace("income", "y"), "name 'y' more than once"),
        (CLEAN.replace("red", "Aa").replace("blue", "aa"), "both 'Aa' and 'aa'"),
        ("y;x\n1,234;5\n2,345;7\n", "line 2 has '1,234'.*decimal mark"),
        ("y;x\n1.234;5\n2.345;7\n", "line 2 has '1.234'.*decimal mark"),
        ("y\n-0,52\n1,31\n", "line 3 has '1,31': set decimal=,"),
        (LAST_EMPTY, "'GSM1' may be a row's name or a value of 'y'"),
        (TRAILING_TABS, "'GSM1' may be a row's name or a value of 'array'"),
        ("1,2\n3,4\n", "add a header"),
        (CLEAN.replace("red", "réd").encode("cp1252"), "not utf-8 text.*encoding=cp1252"),
        (CLEAN.encode("utf-16"), "encoding=utf-16"),
        (CLEAN.replace("y,", "z,", 1), "no column 'y'"),
        (NAMED.T.to_csv(), "names the row on line 2: set transpose=True"),
        ("y,x\n", "no rows"),
        ("\n", "empty"),
    ],
)
def test_doubtful_files_get_a_message_with_the_cause(read, content, cause):
    with pytest.raises(ValueError, match=cause):
        used(read(content))


@pytest.mark.parametrize("separator", "\t,;")
def test_labels_under_the_name_of_a_measure_are_row_names(read, separator):
    text = NAMED.rename(columns={"y": "baseMean"}).assign(padj=np.nan)
    table = read(text.to_csv(sep=separator, index_label=False))
    assert table.select("baseMean").baseMean.tolist() == FRAME.y.tolist()


def test_the_advice_in_those_messages_works(read):
    assert_clean(read("\t" + LAST_EMPTY))
    assert_clean(read(TRAILING_TABS.replace("\n", "\t\n", 1)))
    assert_clean(read(CLEAN.replace(",", "\t").encode("utf-16"), encoding="utf-16"))
    assert_clean(read(NAMED.T.to_csv(), transpose=True))
    assert_clean(read(NAMED.T.to_csv(sep=";").replace(".", ","), transpose=True))
    for name in ("z", "z, adjusted"):
        table = read(f"{name}\n-0,52\n1,31\n", decimal=",")
        assert table.select(name)[name].tolist() == [-0.52, 1.31]
    assert read(with_column(c=["1,234", "9"] * 5), decimal=".").select("c").c.sum() == 5 * 1243
    coded = CLEAN.replace("-0.75", "-999.0")
    assert 6 not in used(read(coded, missing=-999), drop_incomplete=True).index
    assert used(read(coded, missing="NA")).y[6] == -999
    assert "day" in read(with_column(day=range(10))).predictors(besides="y", keep="day")


@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.tsv", "\t"), ("a.xlsx", "")])
def test_a_list_in_one_column_does_not_rescale_another(read, name, separator):
    frame, book = (
        pd.DataFrame({"y": [6.096, 3.158, 1.328], "picked": ["1,2", "2,3", "1"]}),
        io.BytesIO(),
    )
    frame.to_excel(book, index=False)
    table = read(frame.to_csv(sep=separator, index=False) if separator else book.getvalue(), name)
    assert table.select(["y", "picked"], categorical="picked").to_dict("list") == frame.to_dict(
        "list"
    )


def test_separators_inside_cells_do_not_split_them(read):
    assert read("y,TP53|7157,gt\n1.5,2,0|1\n2.5,3,1|1\n").names == ["y", "TP53|7157", "gt"]
    assert read("mass, kg;y, cm\n1,5;2,5\n3,5;4,25\n").select("y, cm").sum().item() == 6.75
    assert read("time users\n98 226\n99 222\n").select("users").users.tolist() == [226, 222]


def test_a_workbook_with_a_title_and_a_sheet_of_remarks(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Read me": ["Made up"]}).to_excel(book, sheet_name="Notes", index=False)
        FRAME.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "Survey"
    for decimal in ("", ","):
        assert_clean(read_table(tmp_path / "a.xlsx", decimal=decimal))
    with pytest.raises(ValueError, match="among 'Notes', 'Data'"):
        read_table(tmp_path / "a.xlsx", sheet="Other")


def test_a_compressed_file_is_read_up_to_the_limit(read, monkeypatch):
    packed = gzip.compress((CLEAN + "\n" * 10_000).encode())
    assert_clean(read(packed, "a.csv.gz"))
    with pytest.raises(ValueError, match="cannot be read"):
        read(packed[:-20], "a.csv.gz")
    monkeypatch.setattr(grid, "MOST_BYTES", 1000)
    for content, name in [(packed, "a.csv.gz"), (CLEAN * 10, "a.csv")]:
        with pytest.raises(ValueError, match="the file holds over"):
            read(content, name)


def test_rows_are_dropped_only_on_request_and_with_a_note(read):
    table = read(CLEAN.replace("980.0", ""))
    assert table.select(["y", "income"], may_lack="income").income.isna().sum() == 1
    frame = used(table, drop_incomplete=True)
    assert 3 not in frame.index and len(frame) == 9
    assert "1 incomplete rows: line 3" in table.notes[-1]


def test_one_column_under_a_title_keeps_its_missing_first_value(read):
    with pytest.raises(ValueError, match="line 4 has no value in column 'z'"):
        read("Scores\n\nz\nNA\n1.5\n\n").select("z")


def test_categories_keep_their_levels_and_their_gaps(read):
    columns = {"strand": ["+", "-"] * 5, "code": ["1.1", "1.10"] * 5, "rank": ["1st", "2nd"] * 5}
    table = read(with_column(**columns, site=["1", "NA"] * 5, flag=[True, False] * 5))
    assert table.select(columns, categorical="code").to_dict("list") == columns
    assert table.select("flag").flag.cat.categories.tolist() == ["True", "False"]
    with pytest.raises(ValueError, match="line 3 has no value in column 'site'"):
        table.select("site", categorical="site")


def test_a_word_far_down_a_long_column_is_found(read):
    table = read("y,x\n" + "1.5,2\n" * 300_000 + "2.5,none\n")
    with pytest.raises(ValueError, match="line 300002 has 'none'"):
        table.select("x")


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y"])
def test_dates_are_dates(read, form):
    assert used(read(with_column(seen=DAYS.strftime(form)))).seen.tolist() == DAYS.tolist()


@pytest.mark.parametrize(("form", "rows"), [("%d/%m/%Y", 5), ("%m/%d/%Y", 5), ("%d/%m/%y", 10)])
def test_doubtful_dates_ask_for_their_format(read, form, rows):
    content = FRAME.assign(seen=DAYS.strftime(form))[:rows].to_csv(index=False)
    with pytest.raises(ValueError, match="line 2 has .* in column 'seen'.*dates=%d/%m/%Y"):
        used(read(content))
    assert used(read(content, dates=form)).seen.tolist() == DAYS[:rows].tolist()


def test_months_are_dates(read):
    table = read("y,month\n1.5,1987 Jan\n2.5,1987 Feb\n", dates="%Y %b")
    assert table.select("month").month.dt.month.tolist() == [1, 2]


def test_measurements_are_not_taken_for_identifiers():
    columns = {"lipid": [5, 9, 2, 7] * 3, "case": [0, 1] * 6, "index": np.linspace(0.1, 2, 12)}
    columns |= {"year": range(1990, 2002), "dose": np.random.default_rng(0).permutation(12) + 1}
    assert Table.of(pd.DataFrame(columns)).predictors(besides=[]) == list(columns)


def test_repeated_labels_raise_the_question_of_clusters():
    rows = np.arange(40)
    columns = {"school": [f"S{k % 10}" for k in rows], "patient": rows // 2, "arm": ["a", "b"] * 20}
    table = Table.of(pd.DataFrame(columns | {"id": rows}))
    for answered, asked in [([], "'school' repeats 10"), ("School", "'patient' repeats 20")]:
        with pytest.raises(ValueError, match=f"{asked} labels over 40 rows.*clusters="):
            table.ask_about_clusters(besides=answered)
    table.ask_about_clusters(besides=["school", "patient"])


@given(
    st.lists(st.floats(-1e300, 1e300).filter(lambda x: x % 1), min_size=2, max_size=4),
    st.sampled_from([",.", ";,", "\t.", "\t,", "|.", " ."]),
)
def test_floats_come_back_under_any_separator(values, marks):
    text = pd.DataFrame({"x": 0.5, "y": values}).to_csv(sep=marks[0], decimal=marks[1], index=False)
    table = Table(grid.Grid(text.encode(), "utf-8", "", ""), decimal=marks[1])
    np.testing.assert_allclose(table.select("y").y, values, rtol=1e-12, atol=1e-300)
