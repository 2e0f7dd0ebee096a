import joblib
import numpy as np
import pytest
from scipy import stats

from companion._common.progress import progress
from companion.experiment import Estimate, monte_carlo, simulate


def test_batches_combine_to_scipys_mean_and_error():
    def sampler(rng, size):
        return 1e9 + rng.exponential(size=(size, 2))

    estimate = monte_carlo(sampler, size=1003, batch=100, rng=0)
    draws = simulate(sampler, size=1003, batch=100, rng=0)
    assert len(np.unique(draws[:, 0])) > 1000
    np.testing.assert_allclose(estimate.value, draws.mean(axis=0), rtol=1e-14)
    np.testing.assert_allclose(estimate.error, stats.sem(draws), rtol=1e-6)


def run(**options):
    sampler = np.random.Generator.standard_normal  # not a lambda, which multiprocessing refuses
    estimate = monte_carlo(sampler, size=1950, batch=100, rng=3, **options)
    return estimate.value, estimate.error


@pytest.mark.parametrize("backend", ["loky", "threading", "multiprocessing"])
def test_the_result_does_not_depend_on_the_workers(backend):
    with joblib.parallel_config(backend=backend):
        parallel = run(n_jobs=2)
    assert parallel == run()


def test_a_dask_cluster_on_loopback_gives_the_same_result():
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        with joblib.parallel_config(backend="dask"):
            remote = run()
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
    assert remote == run()


@pytest.mark.parametrize(
    ("sampler", "cause"),
    [(lambda rng, k: np.full(k, np.nan), "NaN"), (lambda rng, k: np.zeros(k + 1), "10 rows")],
)
def test_a_bad_sampler_is_named(sampler, cause):
    with pytest.raises(ValueError, match=cause):
        monte_carlo(sampler, size=10)


def test_estimates_scale_and_shift():
    estimate = (np.array([1, -2]) * Estimate.stack([Estimate(3, 1, 9), Estimate(4, 2, 5)]) - 1) / 2
    assert (estimate.value.tolist(), estimate.error.tolist()) == ([1, -4.5], [0.5, 2])
    assert estimate.size == 5
    rest = 1 - Estimate(0.25, 3) + Estimate(2, 4)
    assert (rest.value, rest.error) == (2.75, 5)


@pytest.mark.parametrize("hits", [0, 1, 17, 60])
def test_a_frequency_gets_scipys_exact_interval(hits):
    for estimate in (Estimate.of(np.arange(60) < hits), 1 - Estimate.of(np.arange(60) >= hits)):
        below, above = estimate.margins(0.005)
        exact = stats.binomtest(hits, 60).proportion_ci(0.99)
        assert (estimate.value - below, estimate.value + above) == pytest.approx(exact)
    assert not Estimate.of([0.25, 0.75]).is_frequency


def test_a_bar_wraps_only_watched_runs(monkeypatch):
    items = [1, 2]
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert progress(items, total=2, label="") is items
    monkeypatch.delenv("COMPANION_BATCH")
    bar = progress(items, total=2, label="")
    assert bar is not items and list(bar) == items
