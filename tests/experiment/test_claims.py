import numpy as np
import pytest
from scipy import stats

from companion.experiment import ClaimError, Estimate, Report, evidence, records
from companion.experiment.report import NothingToCheck

SIZES = np.array([1e1, 1e3, 1e9])


def judge(kind, *values, role=None, **options):
    report = Report()
    getattr(getattr(report, role) if role else report, kind)("statement", *values, **options)
    return report.claims[0]


def frequency(hits, size):
    return Estimate.of(np.arange(size) < hits)


PAIRS = [
    ("identity", (1 + 1e-10, 1), (1 + 1e-8, 1), {"atol": 1e-9}, "fails"),
    ("identity", (Estimate(1.03, 0.01), 1), (Estimate(1.05, 0.01), 1), {}, "fails"),
    ("identity", (1, Estimate(1.03, 0.01)), (1, Estimate(0.95, 0.01)), {}, "fails"),
    ("identity", (frequency(0, 1000), 1e-3), (frequency(0, 1000), 0.02), {}, "fails"),
    ("upper_bound", ([1, 2], 2), ([1, 2.1], 2), {}, "fails"),
    ("lower_bound", ([2, 3], 2), ([1.9, 3], 2), {}, "fails"),
    ("rate", (5 * SIZES, SIZES), (SIZES * np.log(SIZES), SIZES), {"band": 2}, "inconclusive"),
    ("rate", (SIZES, SIZES), (-SIZES, SIZES), {"band": 2}, "inconclusive"),
    ("limit", (1 / SIZES, 0), (0.1 + 1 / SIZES, 0), {"atol": 0.01}, "inconclusive"),
    ("limit", ([0.002, 0.001], 0), ([0.001, 0.002], 0), {"atol": 0.01}, "inconclusive"),
]


@pytest.mark.parametrize(("kind", "true", "false", "options", "verdict"), PAIRS)
def test_claims_and_controls_are_the_same_check(kind, true, false, options, verdict):
    assert judge(kind, *true, **options).verdict == "holds"
    assert judge(kind, *false, **options).verdict == verdict
    assert judge(kind, *false, role="control", **options).verdict == "refuted"
    assert judge(kind, *true, role="misprint", **options).verdict == "inconclusive"


@pytest.mark.parametrize("size", [60, 400, 1500])
def test_noise_never_helps_a_coverage_claim(size):
    """The exact chance of each verdict, by summing over the binomial law."""
    hits = np.arange(int(0.7 * size), size + 1)
    verdicts = np.array([judge("lower_bound", frequency(k, size), 0.95).verdict for k in hits])
    assert stats.binom.pmf(hits, size, 0.9) @ (verdicts == "holds") <= 1e-3
    assert stats.binom.pmf(hits, size, 0.95) @ (verdicts == "fails") <= 1e-4
    holds = stats.binom.pmf(hits, size, 0.95) @ (verdicts == "holds")
    assert holds > 0.999 if size == 1500 else holds < 0.9


def test_a_rate_must_be_told_from_its_rivals():
    for top, verdict in [(1e2, "inconclusive"), (1e9, "holds")]:
        n = np.geomspace(50, top, 4)
        claim = judge("rate", np.log(n) / n, np.log(n) / n, band=2, rivals={"no log": 1 / n})
        assert claim.verdict == verdict and "no log" in records.sharpness(vars(claim))


def test_noise_does_not_widen_a_band():
    noisy = Estimate(SIZES * [1, 1, 2.2], 0.1 * SIZES)
    assert judge("rate", noisy, SIZES, band=2).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("kind", "values", "options", "words"),
    [
        ("upper_bound", ([1, 2], 24), {}, "values 12 times larger"),
        ("upper_bound", (4, 5), {}, "values 25% larger"),
        ("lower_bound", (5, 4), {}, "values 20% smaller"),
        ("lower_bound", (-1, -4), {}, "values smaller by 3"),
        ("upper_bound", (1, 1), {}, "any value above the bound"),
        ("upper_bound", (Estimate(1, 0.01), 1), {}, "a true value 0.031 above the bound"),
        ("identity", (1, 1), {"atol": 1e-3}, "a difference above 0.001"),
        ("rate", (SIZES, SIZES), {"band": 2}, "an exponent off by 5%"),
    ],
)
def test_the_smallest_departure_is_stated(kind, values, options, words):
    assert judge(kind, *values, **options).catches == words


@pytest.mark.parametrize("role", [None, "control"])
@pytest.mark.parametrize(
    ("values", "cause"), [(np.nan, "NaN"), ([1, np.inf], "infinite"), ([], "too few")]
)
def test_a_broken_measurement_settles_nothing(values, cause, role):
    claim = judge("identity", values, 5, role=role)
    assert claim.verdict == "inconclusive" and cause in claim.reason


def test_mismatched_shapes_name_the_claim():
    with pytest.raises(ValueError, match="statement: shapes"):
        judge("identity", np.ones((2, 1)), [5, 5])


def test_cases_outside_the_hypotheses_are_left_out_and_counted(capsys):
    claim = judge("upper_bound", [1, 9, np.nan], 2, where=[True, False, False])
    assert (claim.verdict, claim.cases, claim.left_out) == ("holds", 1, 2)
    claim = judge("limit", [[1, 0], [1, 5]], 0, where=[True, False])
    assert (claim.verdict, claim.cases, claim.left_out) == ("holds", 1, 1)
    assert Report().admit(range(5), "odd", lambda k: k % 2) == [1, 3]
    with pytest.raises(NothingToCheck):
        Report().admit([2], "odd", lambda k: k % 2)
    assert "odd: inconclusive" in capsys.readouterr().out


def test_false_alarms_come_at_the_stated_rate(monkeypatch):
    monkeypatch.setattr(evidence, "FALSE_ALARM", 0.1)
    draws = np.random.default_rng(0).normal(size=(2000, 6, 20))
    alarms = sum(judge("identity", Estimate.of(x), 0).verdict == "fails" for x in draws)
    assert abs(alarms / 2000 - (1 - (1 - 0.1 / 20) ** 20)) < 0.026


def test_only_a_failed_claim_raises_and_only_after_the_table(capsys):
    report = Report()
    report.self_check.identity("on these data", 1, 2)
    report.control.identity("cannot tell", 1, 1)
    report.finish()
    report.guard.identity("broken", 1, 2)
    with pytest.raises(ClaimError, match="broken"):
        report.finish()
    assert "broken: fails" in capsys.readouterr().out
