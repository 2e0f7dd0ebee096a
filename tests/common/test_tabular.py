import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from companion._common import tabular


def frame():
    return pd.DataFrame({"age": [30.0, 41, 52], "dose": [1, 0, 2]}, index=["a", "b", "c"])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_tables_are_not_copied(dtype):
    values = np.arange(6, dtype=dtype).reshape(3, 2)
    for table in (values, pd.DataFrame(values, copy=False)):
        array, labels = tabular.numeric_table("X", table)
        assert np.shares_memory(array, values)
        assert list(labels) == [0, 1]


def test_mixed_numeric_types_become_floats():
    table = frame().assign(flag=[True, False, True], visits=pd.array([1, 2, 3], dtype="Int64"))
    array, labels = tabular.numeric_table("X", table)
    assert labels == ["age", "dose", "flag", "visits"]
    np.testing.assert_array_equal(array, [[30, 1, 1, 1], [41, 0, 0, 2], [52, 2, 1, 3]])


def test_a_sum_that_overflows_is_no_error():
    assert tabular.numeric_table("X", np.full((3, 1), 1e308))[0].max() == 1e308


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (frame().assign(dose=[1, np.nan, 2]), "X column 'dose' has a missing .* row 'b'"),
        (frame().assign(dose=[1, 2, -np.inf]), "X column 'dose' has infinity in row 'c'"),
        (frame().assign(dose=pd.array([1, None, 2], dtype="Int64")), "'dose' has a missing"),
        (frame().assign(site=["1", "2", "3"]), "'site' must hold real numbers.*'1' in row 'a'"),
        (frame().assign(day=pd.date_range("2020", periods=3)), "'day' must hold real numbers"),
        (frame().set_axis(["x", "x"], axis=1), "more than one column named 'x'"),
        ([[1, 2], [3, None]], "X column 1 has a missing .* row 1"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 3), "X column 0 has a missing .* row 1"),
        ([[1, 2], [3]], "unequal lengths"),
        ([[1j, 2]], "real numbers"),
        ([1, 2], "must be 2-D"),
        (np.empty((3, 0)), "empty"),
        (sparse.eye(2), "sparse"),
    ],
)
def test_bad_tables_name_the_cause(table, message):
    with pytest.raises(ValueError, match=message):
        tabular.numeric_table("X", table)


def test_vectors():
    np.testing.assert_array_equal(tabular.numeric_vector("y", frame()[["dose"]]), [1, 0, 2])
    np.testing.assert_array_equal(tabular.numeric_vector("y", [[1], [2]]), [1, 2])
    with pytest.raises(ValueError, match="y must be 1-D"):
        tabular.numeric_vector("y", frame())


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_missing_categories(dtype):
    tabular.check_complete("site", pd.Series(["x", "y"], dtype=dtype))
    with pytest.raises(ValueError, match="site has a missing .* row 8"):
        tabular.check_complete("site", pd.Series(["x", None], index=[7, 8], dtype=dtype))


def test_alignment():
    X = frame()
    assert tabular.check_aligned(X=X, y=X.age, weights=[1, 2, 3], strata=None) == 3
    with pytest.raises(ValueError, match="X has 3 rows but y has 2"):
        tabular.check_aligned(X=X, y=[1, 2])
    with pytest.raises(ValueError, match="position 1 is row 'b' of X but row 'c' of y"):
        tabular.check_aligned(X=X, y=X.age.iloc[[0, 2, 1]])
    with pytest.raises(ValueError, match="y must have one entry per row"):
        tabular.check_aligned(X=X, y="age")


def test_labels_come_before_positions():
    assert tabular.column_position("X", ["a", "b"], "b") == 1
    assert tabular.column_position("X", ["a", "b"], np.int64(0)) == 0
    assert tabular.column_position("X", range(5), -1) == 4
    assert tabular.column_position("X", [1, 0], 0) == 1
    for labels, column in [([1, 2], 0), (["a"], 1), (["a"], "b"), (range(2), True)]:
        with pytest.raises(ValueError, match="column"):
            tabular.column_position("X", labels, column)
