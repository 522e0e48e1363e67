"""Clusters of many rows, against EVoC, and what approximate neighbours cost in quality."""

from functools import partial
from pathlib import Path

import numpy as np
from evoc import EVoC
from sklearn.metrics import adjusted_rand_score

import mergetree as mt
from benchmarks import cases
from benchmarks.measure import header, race, row, timed_peak
from mergetree.runtime.arrays import Floats, Indices


def run(data: Path) -> None:
    """Print the tables."""
    inputs: cases.Cases = {
        "embeddings_20k": lambda: cases.unit_length(cases.embeddings(data)).astype(np.float32),
        "20 blobs, 120,000 x 50": lambda: _blobs(120_000, 50, 3)[0],
        "embeddings, 120,000 x 384": lambda: cases.many_embeddings(data, 120_000),
    }
    EVoC().fit(_blobs(3000, 50, 3)[0])
    header("Case", "Ours, s", "EVoC, s", "Speed-up", "analyze, s", "Over its clustering")
    for name, X in cases.available(inputs):
        jobs = partial(_find, X), partial(EVoC().fit, X), partial(mt.analyze, X)
        ours, theirs, whole = race(*jobs, rounds=3, enough=8)[0]
        row(name, ours, theirs, theirs / ours, whole, whole / ours)
    header("Adjusted Rand index", "Approximate", "Exact", "Recall")
    for n, columns, apart in ((100_000, 50, 0.8), (60_000, 200, 0.4)):
        X, classes = _blobs(n, columns, apart)
        found = mt.find_clusters(X), mt.find_clusters(X, exact=True)
        scores = (adjusted_rand_score(classes, each.labels) for each in found)
        row(f"close blobs, {n:,} x {columns}", *scores, found[0].recall)
    long = [each for each in cases.labelled_sets(data) if len(each.X) >= 2000]
    means = [
        np.mean(
            [
                adjusted_rand_score(y, mt.find_clusters(X, metric=metric, exact=exact).labels)
                for _, X, y, metric in long
            ]
        )
        for exact in (False, True)
    ]
    row(f"{len(long)} labelled sets", *means, "")
    header("Case", "Seconds", "Peak beyond the input, MB")
    for _, X in cases.available({"1M x 384": lambda: cases.many_embeddings(data, 10**6)}):
        for name, job in (("Ours", partial(_find, X)), ("EVoC", partial(EVoC().fit, X))):
            seconds, peak = timed_peak(job)
            row(f"{name}, 1M x 384", seconds, f"{peak / 1e6:,.0f}")


def _find(X: Floats) -> mt.Clustering:
    return mt.find_clusters(X, metric="cosine" if X.shape[1] == 384 else "euclidean")


def _blobs(n: int, columns: int, apart: float) -> tuple[Floats, Indices]:
    return cases.close_blobs(n, columns, apart).astype(np.float32), np.arange(n) % 20
