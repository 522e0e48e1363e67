"""The exact bottleneck distance of two mergegrams, against GUDHI; and what proofs cost."""

from functools import partial
from pathlib import Path

import numpy as np
from gudhi import bottleneck_distance, hera

import mergetree as mt
from benchmarks import cases
from benchmarks.measure import Job, header, megabytes, race, row
from mergetree.runtime.arrays import Floats

_PEER_LIMIT = 5000


def run(data: Path) -> None:
    """Print the tables."""
    header("Clouds in 3-D", "Ours, s", "Ours, MB", "Speed-up on GUDHI", "Speed-up on exact Hera")
    for n in (5000, 100_000):
        X, noise = cases.gaussian(n, 3), np.random.default_rng(1).normal(size=(n, 3))
        others = {"independent": noise} | {f"jitter {s:g}": X + s * noise for s in (1e-2, 1e-4)}
        for name, Y in others.items():
            dots = [mt.cluster_tree(cloud).mergegram().dots for cloud in (X, Y)]
            ours = partial(mt.bottleneck, *dots)
            (seconds,), (value,) = race(ours)
            speedups = _speedups(dots, seconds, value) if n <= _PEER_LIMIT else ["", ""]
            row(f"{n:,} points, {name}", seconds, megabytes(ours), *speedups)
    _time_proofs(cases.gaussian(10**6, 3))


def _speedups(dots: list[Floats], seconds: float, value: float) -> list[object]:
    peers = partial(bottleneck_distance, *dots), partial(hera.bottleneck_distance, *dots, delta=0)
    times, (_, exact) = race(*peers)
    np.testing.assert_allclose(value, exact, rtol=1e-12)
    return [f"{taken / seconds:,.0f}" for taken in times]


def _time_proofs(X: Floats) -> None:
    tree, other = mt.cluster_tree(X), mt.cluster_tree(X[::-1])
    labels = tree.cut(0.02)

    def fresh(built: mt.ClusterTree) -> mt.ClusterTree:
        return mt.ClusterTree(built.nodes, built.origin)  # Without its cached layout.

    jobs: dict[str, Job] = {
        "`certify`, a cut": lambda: mt.certify(fresh(tree), 0.001).cut(0.02),
        "`certify`, every cluster": lambda: mt.certify(fresh(tree), 0.001).clusters(labels),
        "`merge_distortion`": lambda: mt.merge_distortion(fresh(tree), fresh(other)),
    }
    header("On 1M x 3", "Seconds", "Multiple of the spanning tree")
    for name, job in jobs.items():
        (base, seconds), _ = race(partial(mt.spanning_tree, X), job)
        row(name, seconds, seconds / base)
