import datetime

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from companion._common import tabular

DATA = {
    "dose": [1.5, None, 3.0],
    "count": [1, 2, None],
    "site": ["a", None, "b"],
    "ill": [True, False, True],
    "day": [datetime.date(2020, 1, day) for day in (1, 2, 3)],
}


@pytest.mark.parametrize("make", [pl.DataFrame, pa.table])
def test_a_table_keeps_its_names_types_and_gaps(make):
    y = pd.Series([1, 2, 3], index=list("pqr"))
    table, same, nothing = tabular.labelled(make(DATA), y, None)
    assert same is y and nothing is None and tabular.check_aligned(X=table, y=y) == 3
    assert list(table) == list(DATA) and table.isna().sum().tolist() == [1, 1, 1, 0, 0]
    assert [table[name].dtype.kind for name in table] == list("ffObM")
    assert table.loc["r"].tolist()[::2] == [3.0, "b", pd.Timestamp(2020, 1, 3)]


def test_a_column_keeps_its_name_and_categories():
    column, chunks = tabular.labelled(
        pl.Series("site", ["a", "b"], pl.Categorical), pa.chunked_array([[1.0], [2.0]])
    )
    assert column.name == "site" and list(column.cat.categories) == ["a", "b"]
    assert chunks.tolist() == [1, 2]


def test_a_lazy_table_is_refused():
    with pytest.raises(ValueError, match="collect"):
        tabular.labelled(pl.LazyFrame(DATA))
