"""The short tree, against the exact one."""

from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

import mergetree as mt
from benchmarks import cases
from benchmarks.measure import header, peak_bytes, race, row
from mergetree.runtime.arrays import Floats, Indices


def run(data: Path) -> None:
    """Print the table."""
    inputs = {
        "surface 200k x 384": lambda: cases.surface(200_000, 384),
        "embeddings_20k": lambda: cases.unit_length(cases.embeddings(data)),
    }
    header("Case", "Short, s", "Exact, s", "Speed-up", "Longer by", "Recall")
    for name, X in cases.available(inputs):
        jobs = partial(mt.short_spanning_tree, X), partial(mt.spanning_tree, X)
        times, (short, exact) = race(*jobs, rounds=3, enough=100)
        excess = f"{short.length / exact.length - 1:.2%}"
        row(name, *times, times[1] / times[0], excess, f"{short.recall:.1%}")
    for _, X in cases.available({"": lambda: cases.many_embeddings(data, 200_000)}):
        _whole_job(X)


def _whole_job(X: Floats) -> None:
    from evoc import EVoC  # Slow to import.

    def labels(rows: Floats, *, short: bool) -> Indices:
        return mt.analyze(rows, short=short, resamples=0).labels

    jobs = partial(labels, short=True), partial(labels, short=False), EVoC().fit_predict
    for job in jobs:
        job(X[:30_000])
    times, (short, exact, _) = race(*(partial(job, X) for job in jobs), rounds=1)
    kept = np.random.default_rng(0).random(len(X)) < 0.7
    agreement = adjusted_rand_score(exact, short)
    resampled = adjusted_rand_score(exact[kept], labels(X[kept], short=False))
    size = peak_bytes(partial(labels, X, short=True)) // len(X)
    header(
        "Clusters of",
        "Short, s",
        "Exact, s",
        "EVoC, s",
        "Short agrees",
        "A resample agrees",
        "Bytes a row",
    )
    row("200k x 384 embeddings", *times, agreement, resampled, size)
