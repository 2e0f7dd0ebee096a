import numpy as np
import pandas as pd
import pytest
from scipy import stats

from companion.files import Table

RNG = np.random.default_rng(0)
BETA, SE = RNG.normal(0, 0.2, 20), RNG.uniform(0.1, 0.3, 20)


def results(law=stats.norm, **changes):
    low, high = law.ppf(0.025) * SE + BETA, law.ppf(0.975) * SE + BETA
    columns = {"beta": BETA, "lfcSE": SE, "P": 2 * law.sf(abs(BETA) / SE), "lo": low, "hi": high}
    columns |= {"risk": np.exp(BETA), "L95": np.exp(low), "U95": np.exp(high), "dof": 4}
    return Table.of(pd.DataFrame(columns | changes))


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("beta", {"sigma": "lfcse"}),
        ("beta", {"pvalue": "p"}),
        ("beta", {"interval": ["lo", "hi"]}),
        ("risk", {"sigma": "lfcSE", "transform": "log"}),
        ("risk", {"pvalue": "P", "transform": "log"}),
        ("risk", {"interval": ["L95", "U95"], "transform": "log"}),
    ],
)
@pytest.mark.parametrize(("law", "df"), [(stats.norm, ""), (stats.t(4), "4"), (stats.t(4), "dof")])
def test_each_form_gives_the_estimates_and_errors_that_made_it(name, options, law, df):
    x, sigma = found = results(law).estimates(name, df=df, **options)
    np.testing.assert_allclose([x, sigma], [BETA, SE], rtol=1e-8)
    assert np.all(found.df == 4) if df else found.df is None


@pytest.mark.parametrize(
    ("name", "options", "changes", "cause"),
    [
        ("beta", {}, {}, "required. Set sigma=lfcSE .*pvalue=P .*interval=lo,UPPER"),
        ("beta", {"sigma": 1, "pvalue": "P"}, {}, "only one of"),
        ("risk", {"sigma": "lfcSE"}, {}, "look like ratios.*transform=log"),
        ("beta", {"sigma": 1, "transform": "log"}, {}, "line 3 has a value .* no logarithm"),
        ("beta", {"pvalue": "P"}, {"P": [0.5, 0] * 10}, "line 3 has .* no standard error"),
        ("beta", {"pvalue": "P"}, {"P": 7.3}, "line 2 has a p-value outside"),
        ("beta", {"sigma": "lfcSE"}, {"lfcSE": [1, 0] * 10}, "line 3 has a standard error"),
        ("beta", {"interval": ["L95", "U95"]}, {}, "line 2 has 'beta' outside its interval"),
        ("beta", {"interval": ["lo", "hi"]}, {"hi": 5}, "not centred"),
        ("beta", {"sigma": 1, "df": 0}, {}, "df must be above 0"),
    ],
)
def test_doubt_stops_with_its_cause(name, options, changes, cause):
    with pytest.raises(ValueError, match=cause):
        results(**changes).estimates(name, **options)


def test_positive_values_can_be_taken_as_they_are():
    x, sigma = results().estimates("risk", sigma="mad", transform="none")
    assert sigma == "mad" and np.allclose(x, np.exp(BETA))


def test_estimates_keep_their_labels_when_a_row_is_dropped():
    frame = pd.DataFrame({"id": ["007", "008", "010"], "beta": [1, 3, 5], "SE": [2, None, 6]})
    x, sigma = Table.of(frame).estimates("Beta", sigma="se", drop_incomplete=True)
    assert (x.to_dict(), sigma.to_dict()) == ({"007": 1, "010": 5}, {"007": 2, "010": 6})
