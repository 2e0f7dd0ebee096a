import numpy as np
import pytest

from companion.experiment import ClaimError, Estimate, Report, claims

SIZES = np.array([1e1, 1e3, 1e9])
PAIRS = [
    ("identity", (1 + 1e-10, 1), (1 + 1e-8, 1), {"atol": 1e-9}),
    ("identity", (Estimate(1.3, 0.1), 1), (Estimate(1.5, 0.1), 1), {}),
    ("identity", (Estimate(0, 0, 1000), 1e-3), (Estimate(0, 0, 1000), 0.05), {}),
    ("upper_bound", ([1, 2], 2), ([1, 2.1], 2), {}),
    ("lower_bound", ([2, 3], 2), ([1.9, 3], 2), {}),
    ("rate", (5 * SIZES, SIZES), (SIZES * np.log(SIZES), SIZES), {"band": 2}),
    ("rate", (SIZES, SIZES), (-SIZES, SIZES), {"band": 2}),
    ("limit", (1 / SIZES, 0), (0.1 + 1 / SIZES, 0), {"atol": 0.01}),
    ("limit", ([0.002, 0.001], 0), ([0.001, 0.002], 0), {"atol": 0.01}),
]


@pytest.mark.parametrize(("kind", "true", "false", "options"), PAIRS)
def test_claims_and_controls_are_the_same_check(kind, true, false, options):
    report = Report()
    getattr(report, kind)("true", *true, **options)
    getattr(report.control, kind)("false", *false, **options)
    with pytest.raises(ClaimError, match="claim failed"):
        getattr(report, kind)("false", *false, **options)
    with pytest.raises(ClaimError, match="control passed"):
        getattr(report.control, kind)("true", *true, **options)


@pytest.mark.parametrize("values", [np.nan, [1, np.inf], [], np.ones((2, 1))])
def test_a_broken_measurement_fails_even_as_a_control(values):
    with pytest.raises(ValueError if np.size(values) == 0 else ClaimError):
        Report().control.identity("broken", values, [5, 5])


def test_false_alarms_come_at_the_stated_rate(monkeypatch):
    monkeypatch.setattr(claims, "FALSE_ALARM", 0.1)
    alarms = 0
    for draws in np.random.default_rng(0).normal(size=(2000, 6, 20)):
        try:
            Report().identity("mean zero", Estimate.of(draws), 0)
        except ClaimError:
            alarms += 1
    assert abs(alarms / 2000 - (1 - (1 - 0.1 / 20) ** 20)) < 0.026


def test_a_report_needs_a_control():
    report = Report()
    report.identity("one", 1, 1)
    with pytest.raises(ClaimError, match="control"):
        report.finish()
