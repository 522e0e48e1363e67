"""On a real cluster of worker processes."""

import socket
import subprocess
import sys
import time

import dask.array as da
import numpy as np
import pandas as pd
import psutil
import pytest

import mergetree as mt
from mergetree.distributed import bands, driver, nearby
from mergetree.distributed.clients import connected
from mergetree.neighbours import approximating
from mergetree.runtime.progress import NEIGHBOURS, listening
from mergetree.runtime.threads import thread_count
from mergetree.spanning import short
from tests.auto.test_approximating import LITTLE, groups

pytestmark = pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::DeprecationWarning")
RANDOM = np.random.default_rng(0)
NOISE = RANDOM.normal(size=(400, 12))
DATA = {
    "smooth": NOISE,
    "ties": np.round(NOISE / 2),
    "tight clusters": NOISE[RANDOM.integers(5, size=400)] * 1e6 + NOISE * 1e-5,
    "copies": NOISE[RANDOM.integers(20, size=400)].astype(np.float32),
    "long integers": (NOISE * 100).astype(int) + 2**60,
    "one huge row": np.vstack([NOISE, np.full(12, 1e200)]),
}


@pytest.fixture(scope="module")
def client():
    with connected(None, 2) as client:
        yield client


def assert_same(span, X, metric="euclidean", min_samples=1):
    local = mt.spanning_tree(X, metric, min_samples)
    assert np.array_equal(span.weights, local.weights)
    assert mt.merge_distortion(mt.cluster_tree(span), mt.cluster_tree(local)).value == 0
    assert span.origin.min_samples == min_samples


@pytest.mark.parametrize("min_samples", [1, 10])
@pytest.mark.parametrize("name", DATA)
def test_the_same_tree_to_the_bit(client, name, min_samples):
    X = DATA[name]
    chunked = da.from_array(X, chunks=((0, 1, 150, 0, len(X) - 151), (5, 7)))
    assert_same(
        mt.distributed.spanning_tree(chunked, client, min_samples=min_samples),
        X,
        min_samples=min_samples,
    )


@pytest.mark.parametrize(
    "metric",
    ["cosine", "manhattan", "chebyshev", "tanimoto", "hamming", lambda a, b: abs(a - b).sum()],
)
def test_every_metric(client, metric):
    X = NOISE[:90] > 0 if metric in ("tanimoto", "hamming") else NOISE[:90]
    X = np.vstack([X, np.full(12, 2)]) if metric == "hamming" else X
    span = mt.distributed.spanning_tree(X, client, metric, 3)
    assert_same(span, X, metric, 3)
    assert span.origin.smallest_row == mt.spanning_tree(X, metric).origin.smallest_row


def test_bands_large_enough_to_skip_far_blocks(client):
    X = RANDOM.normal(size=(14_000, 12)) + 40 * NOISE[RANDOM.integers(9, size=14_000)]
    assert_same(mt.distributed.spanning_tree(X, client, min_samples=10), X, min_samples=10)


def test_bands_smaller_than_min_samples(client, monkeypatch):
    monkeypatch.setattr(bands, "_MOST_ROWS", 3)
    assert_same(
        mt.distributed.spanning_tree(NOISE[:20], client, min_samples=12), NOISE[:20], min_samples=12
    )


def test_many_chunks_of_unknown_length(client):
    X = da.from_array(NOISE, chunks=4)
    assert_same(mt.distributed.spanning_tree(X[X[:, 0] > 0], client), NOISE[NOISE[:, 0] > 0])


def test_few_dimensions_stay_here(client):
    with pytest.warns(UserWarning, match="built here"):
        assert_same(mt.distributed.spanning_tree(da.from_array(NOISE[:, :2]), client), NOISE[:, :2])


def test_a_far_nan_is_named_by_its_row_in_the_whole(client):
    X = NOISE.copy()
    X[377, 4] = np.nan
    with pytest.raises(mt.InputError, match=r"NaN.* row 377, column 4"):
        mt.distributed.spanning_tree(da.from_array(X, chunks=50), client)


def test_ctrl_c_cancels_the_tasks(client):
    def interrupt(stage, share_done):
        raise KeyboardInterrupt

    with listening(interrupt), pytest.raises(KeyboardInterrupt) as kept_alive:
        mt.distributed.spanning_tree(NOISE, client)
    for _ in range(200):
        if not (left := client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))):
            break
        time.sleep(0.05)
    assert not left, kept_alive


def test_a_local_cluster_listens_on_loopback_only(client):
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    sockets = [
        s for process in processes for s in process.net_connections() if s.status == "LISTEN"
    ]
    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}


def test_local_calls_keep_all_their_threads(client):
    script = "from mergetree.runtime.threads import thread_count; print(thread_count(None))"
    alone = subprocess.check_output([sys.executable, "-c", script], env=psutil.Process().environ())
    assert thread_count(None) == int(alone)


@pytest.mark.parametrize("options", [{}, {"metric": "cosine"}, {"min_cluster_size": 10}])
def test_the_same_clusters_as_on_one_machine(client, monkeypatch, options):
    monkeypatch.setattr(driver, "_FEWEST_SENT", 0)
    monkeypatch.setattr(driver, "paying_kd_tree", lambda *job: None)
    monkeypatch.setattr(driver, "exact_edges", None)
    X = (NOISE + 2.5 * RANDOM.normal(size=(4, 12))[np.arange(400) % 4]) * np.logspace(0, 3, 12)
    X = np.vstack([X, X[:30]])
    here, there = (
        mt.analyze(X, resamples=0, scheduler=address, **options).to_frame()
        for address in (None, client.scheduler.address)
    )
    assert here.cluster.max() > 0
    pd.testing.assert_frame_equal(here, there)


@pytest.mark.parametrize(
    ("columns", "metric", "most_cells"),
    [
        (60, "euclidean", np.inf),
        (60, "manhattan", 1),
        (200, "cosine", 1),
        (200, "tanimoto", np.inf),
    ],
)
def test_the_workers_list_the_approximate_neighbours(
    client, monkeypatch, columns, metric, most_cells
):
    tasks, send = [], nearby.sent
    monkeypatch.setattr(driver, "_FEWEST_SENT", 0)
    monkeypatch.setattr(approximating, "_MOST_EXACT_ROWS", 1000)
    monkeypatch.setattr(short, "quick_effort", lambda _: LITTLE)
    monkeypatch.setattr(nearby, "cells_per_task", lambda *_: most_cells)
    monkeypatch.setattr(nearby, "sent", lambda *job: tasks.append(1) or send(*job))
    X = groups(columns)[0]
    here, there = (
        mt.analyze(
            X > 0 if metric == "tanimoto" else X, metric=metric, resamples=0, scheduler=address
        )
        for address in (None, client.scheduler.address)
    )
    assert len(tasks) == 2 if most_cells > 1 else len(tasks) > 2
    assert here.clustering.recall == there.clustering.recall < 1
    pd.testing.assert_frame_equal(here.to_frame(), there.to_frame())


def test_rows_that_fit_no_machine(client, cli, tmp_path, monkeypatch):
    monkeypatch.setattr("mergetree.analysis.remote.fits_in_memory", lambda size: False)
    X, address = NOISE + np.tile([[0], [9]], (200, 1)), client.scheduler.address
    np.save("rows.npy", X)
    (tmp_path / "parts").mkdir()
    for number, rows in ((2, X[:100]), (3, X[:0]), (10, X[100:])):
        pd.DataFrame(rows).add_prefix("c").assign(name="a").to_parquet(
            f"parts/part.{number}.parquet"
        )
    for source in ("rows.npy", "parts"):
        facts = cli.json("tree", source, "--scheduler", address, "-o", "edges.csv")
        assert (
            facts["tree_length"]
            == cli.json("tree", source)["tree_length"]
            == mt.spanning_tree(X).length
        )
        run = cli("cluster", source, "--scheduler", address, "-o", "out.csv")
        assert "do not fit" in run.stdout
        assert pd.read_csv("out.csv").cluster.tolist() == [0, 1] * 200
    np.save("rows.npy", X * np.logspace(0, 5, 12))
    assert "need scaling" in cli.error("tree", "rows.npy", "--scheduler", address)


def test_few_columns_need_no_workers(cli):
    np.save("rows.npy", NOISE[:, :2])
    assert "built here" in cli("cluster", "rows.npy", "--workers", 1).stdout


def test_an_unreachable_scheduler(cli, monkeypatch):
    monkeypatch.setattr("mergetree.distributed.clients._SECONDS_TO_CONNECT", 0.5)
    np.save("rows.npy", NOISE)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unused.getsockname()[1]}"
        assert "No Dask scheduler answers" in cli.error("tree", "rows.npy", "--scheduler", address)


@pytest.mark.parametrize("wrap", [np.asarray, lambda X: da.from_array(X, chunks=70)])
def test_a_worker_dies_in_mid_run(client, wrap):
    client.wait_for_workers(2, 60)
    victims = [next(iter(client.run(lambda: psutil.Process().pid).values()))]

    def kill(stage, share_done):
        if stage == NEIGHBOURS and share_done > 0.2 and victims:
            psutil.Process(victims.pop()).kill()

    with listening(kill):
        span = mt.distributed.spanning_tree(wrap(NOISE), client, min_samples=10)
    assert not victims
    assert_same(span, NOISE, min_samples=10)
