import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from companion.files import Table


def people(seed=0, n=30):
    values = np.random.default_rng(seed).normal(10, 1, (n, 4)).round(2)
    return pd.DataFrame(values, [f"P{k}" for k in range(n)], list("abcy"))


def table(*parts):
    return Table.of(pd.concat(parts).rename_axis("name").reset_index())


def row(values, label):
    return values.round(2).to_frame(label).T


@given(st.integers(0, 1000), st.integers(0, 30), st.sampled_from(["sum", "mean"]))
def test_a_computed_row_is_found_whatever_its_label_and_place(seed, place, summary):
    data = people(seed)
    with pytest.raises(ValueError, match=f"line {place + 2} looks like a summary"):
        table(data[:place], row(data.agg(summary), "Yhteensä"), data[place:])


@pytest.mark.parametrize("summaries", [["sum", "count"], ["mean", "std", "min"], ["count", "sum"]])
def test_other_summaries_beside_it_do_not_hide_it(summaries):
    data = people()
    rows = [row(data.agg(summary), f"R{k}") for k, summary in enumerate(summaries)]
    with pytest.raises(ValueError, match="line 3[23] looks like a summary"):
        table(data, *rows)


@pytest.mark.parametrize("label", ["Total", "GRAND TOTAL:", "Mean (all)", ""])
def test_a_stale_total_is_found_by_its_label_or_the_lack_of_one(label):
    data = people()
    with pytest.raises(ValueError, match="line 32 looks like a summary"):
        table(data, row(data.sum() + 7, label))


@given(st.integers(0, 1000), st.sampled_from([0, 30]), st.sampled_from(["y", "ay"]))
def test_a_mean_under_few_columns_is_found_if_its_label_breaks_the_pattern(seed, place, columns):
    data = people(seed)[list(columns)]
    parts = data[:place], row(data.mean(), "Keskiarvo"), data[place:]
    with pytest.raises(ValueError, match=f"line {place + 2} looks like a summary.*Label it like"):
        table(*parts)


@given(st.integers(0, 1000))
def test_a_mean_under_one_column_is_found_by_its_digits(seed):
    values = np.random.default_rng(seed).poisson(20, 37)
    assume(values.sum() % 37)
    with pytest.raises(ValueError, match="line 39 looks like a summary"):
        Table.of(pd.DataFrame({"y": [*values, values.mean()]}))


def test_an_odd_label_alone_is_no_summary():
    data = people()[["y"]]
    assert len(table(data, row(data.mean() + 0.5, "Control")).select("y")) == 31


def test_a_total_under_one_column():
    values = people().y
    with pytest.raises(ValueError, match="line 32 looks like a summary"):
        Table.of(pd.DataFrame({"y": [*values, round(values.sum(), 2)]}))


@given(st.integers(0, 10**6), st.integers(5, 200), st.integers(1, 12))
def test_data_are_not_taken_for_summaries(seed, n, p):
    rng = np.random.default_rng(seed)
    for values in [
        rng.normal(size=(n, p)).round(2),
        rng.poisson(0.3, (n, p)),
        rng.lognormal(0, 2, (n, p)).round(1) * (rng.random((n, p)) < 0.1),
        np.linspace(-1, 1, 2 * n + 1)[:, None],
    ]:
        frame = pd.DataFrame(values).add_prefix("x").assign(grade="average")
        assert len(Table.of(frame).select("x0")) == len(values)


def test_a_nine_among_its_like_is_a_number():
    frame = pd.DataFrame(
        {"age": [20, 61, 85, 99], "change": [-9, -2, 3, 8], "year": [92, 95, 95, 99]}
    )
    assert Table.of(frame).select(frame.columns).to_numpy().tolist() == frame.to_numpy().tolist()
