"""Worker processes with one thread each, against the local engine."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import mergetree as mt
from benchmarks import cases
from benchmarks.cliffs import fingerprints
from benchmarks.measure import header, race, row
from mergetree.distributed.clients import connected
from mergetree.prepare.chunks import npy_array

_MEMORY_LIMIT = 600 * 10**6


def run(data: Path) -> None:
    """Print the tables."""
    with TemporaryDirectory() as folder:
        _compare(Path(folder, "rows.npy"))
        _approximate()
        _exceed_memory(Path(folder, "wide.npy"))


def _compare(path: Path) -> None:
    X = cases.surface(100_000, 384).astype(np.float32)
    np.save(path, X)
    header("surface 100k x 384", "Seconds", "Over the local engine", "Over one worker")
    local, times = partial(mt.spanning_tree, X, n_jobs=2), []
    for workers in (1, 2):
        with connected(None, workers) as client:
            mt.distributed.spanning_tree(X[:8000], client)  # The workers load their kernels.
            remote = partial(
                mt.distributed.spanning_tree, npy_array(path, X.shape, X.dtype), client
            )
            (here, there), spans = race(local, remote, rounds=2, enough=60)
        np.testing.assert_array_equal(spans[0].weights, spans[1].weights)
        times.append(there)
        row(f"{workers} worker" + "s" * (workers > 1), there, there / here, there / times[0])
    with connected(None, 2) as client:
        mt.distributed.spanning_tree(X[:8000], client)
        jobs = (
            partial(mt.analyze, path, resamples=0, exact=True, scheduler=address)
            for address in (None, client.scheduler.address)
        )
        (here, there), found = race(*jobs, rounds=2, enough=60)
    np.testing.assert_array_equal(found[0].labels, found[1].labels)
    row("2 workers, all of `analyze`", there, there / here, "")


def _approximate() -> None:
    header(
        "`analyze`, speed-up on one thread here", "Its seconds", "Two workers", "And two threads"
    )
    inputs = {
        "300,000 x 50": (cases.close_blobs(300_000, 50), "euclidean"),
        "surface 200,000 x 384": (cases.surface(200_000, 384).astype(np.float32), "cosine"),
        "100,000 fingerprints": (fingerprints(100_000), "tanimoto"),
    }
    with connected(None, 2) as client:
        address = client.scheduler.address
        for name, (X, metric) in inputs.items():
            job = partial(mt.analyze, metric=metric, resamples=0)
            job(X[:45_000], scheduler=address)
            ways = (None, 1), (address, 1), (address, 2)
            jobs = (partial(job, X, scheduler=where, jobs=jobs) for where, jobs in ways)
            (here, *there), found = race(*jobs, rounds=2, enough=12)
            for each in found[1:]:
                np.testing.assert_array_equal(each.labels, found[0].labels)
            row(name, here, *(here / seconds for seconds in there))


def _exceed_memory(path: Path) -> None:
    X = cases.surface(40_000, 2048)
    np.save(path, X)
    header("Input, MB", "Each of two workers' limit, MB", "Seconds")
    with connected(None, 2, str(_MEMORY_LIMIT)) as client:
        remote = partial(mt.distributed.spanning_tree, npy_array(path, X.shape, X.dtype), client)
        (seconds,), (span,) = race(remote, rounds=1)
    np.testing.assert_array_equal(span.weights, mt.spanning_tree(X).weights)
    row(X.nbytes // 10**6, _MEMORY_LIMIT // 10**6, seconds)
