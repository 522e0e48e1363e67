"""Shapes, metrics and steps that could fall off the quick path, each against one that does not."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import mergetree as mt
from benchmarks import cases
from benchmarks.measure import Job, header, race, row
from mergetree.runtime.arrays import Flags


def run(data: Path) -> None:
    """Print the table."""
    # A long job is timed only once, so its kernels must be compiled by then.
    X = cases.close_blobs(20_000, 10, 4)
    mt.analyze(X, exact=False, map="neighbours").model.predict(X)
    mt.cluster_tree(cases.close_blobs(5000, 50, 10_000), linkage="ward")
    header("Case", "Seconds", "Against", "Its seconds", "Ratio")
    _after_the_fit(10**6, 10, 4)
    _after_the_fit(300_000, 50, 1)
    _gower(100_000)
    _ward(20_000, 50)
    for metric, make in (("tanimoto", fingerprints), ("manhattan", _fifty_columns)):
        for n in (100_000, 10**6):
            jobs = [partial(mt.find_clusters, make(rows), metric=metric) for rows in (n, n // 10)]
            _compare(f"{metric}, {n:,} rows", "a tenth of the rows", *jobs)


def fingerprints(n: int) -> Flags:
    """Molecules of 300 series, in 2,048 bits. Each drops some bits of its series and adds some."""
    random = np.random.default_rng(1)
    bits = (random.random((300, 2048)) < 0.02)[random.integers(300, size=n)]
    for part in np.array_split(bits, n // 5000 + 1):
        draws = random.random(part.shape, np.float32)
        part[:] = np.where(part, draws < 0.75, draws < 0.006)
    return bits


def _fifty_columns(n: int) -> np.ndarray:
    return cases.close_blobs(n, 50)


def _compare(name: str, against: str, job: Job, other: Job) -> list:
    (ours, theirs), results = race(job, other, rounds=2)
    row(name, ours, against, theirs, ours / theirs)
    return results


def _after_the_fit(n: int, columns: int, apart: float) -> None:
    X, new = np.split(cases.close_blobs(2 * n, columns, apart), 2)
    size, fit = f"{n:,} x {columns}", partial(mt.analyze, X)
    quick, exact = _compare(
        f"`find_clusters`, {size}",
        "`exact=True`",
        *(partial(mt.find_clusters, X, exact=exact) for exact in (None, True)),
    )
    agreement = adjusted_rand_score(quick.labels, exact.labels)
    row("Its recall, and its agreement with that", quick.recall, "", agreement, "")
    (fitting,), (found,) = race(fit, rounds=2)
    # A result keeps what it has worked out, so only the first call counts.
    for name, job in (
        ("`predict`", lambda: found.model.predict(new)),
        ("The report", found.to_html),
    ):
        (seconds,), _ = race(job, rounds=1)
        row(f"{name}, {size}", seconds, "`analyze`", fitting, seconds / fitting)


def _gower(n: int) -> None:
    numbers, random = cases.close_blobs(n, 5, 3, count=4), np.random.default_rng(0)
    mixed = pd.DataFrame(numbers[:, :3], columns=list("abc")).assign(
        kind=np.array(list("wxyz"))[np.arange(n) % 4], other=random.choice(list("pqrst"), n)
    )
    gower = partial(mt.analyze, mixed, metric="gower", resamples=0)
    for against, table in (("Euclidean, 5 columns", numbers), ("its 3 numbers alone", mixed)):
        _compare(f"Gower, {n:,} x 5", against, gower, partial(mt.analyze, table, resamples=0))


def _ward(n: int, columns: int) -> None:
    far, near = (cases.close_blobs(n, columns, apart) for apart in (10_000, 3))
    jobs = (partial(mt.cluster_tree, X, linkage="ward") for X in (far, near))
    _compare(f"Ward on far blobs, {n:,} x {columns}", "near ones", *jobs)
