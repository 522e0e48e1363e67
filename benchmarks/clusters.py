"""Clustering a million points, and percolation against the known thresholds."""

from functools import partial
from pathlib import Path

import fast_hdbscan
import numpy as np

import mergetree as mt
from benchmarks import cases
from benchmarks.measure import header, race, row
from benchmarks.peers import umap_hdbscan

_MANY_COLUMNS: cases.Cases = {
    f"{make.__name__} 200k x 32": partial(make, 200_000, 32)
    for make in (cases.gaussian, cases.blobs, cases.surface)
}


def run(data: Path) -> None:
    """Print the tables."""
    header(
        "1M x 2", "`HDBSCAN`, s", "Speed-up on fast_hdbscan", "`find_clusters`, s", "Over its tree"
    )
    fast_hdbscan.HDBSCAN().fit(cases.gaussian(1000, 2))  # It compiles in each process.
    for make in (cases.gaussian, cases.blobs):
        X = make(10**6, 2)
        # fast_hdbscan's min_samples does not count the row itself.
        models = mt.HDBSCAN(10, 10), fast_hdbscan.HDBSCAN(min_cluster_size=10, min_samples=9)
        (ours, theirs), _ = race(*(partial(model.fit, X) for model in models))
        (found, tree), _ = race(
            partial(mt.find_clusters, X), partial(mt.spanning_tree, X, min_samples=4)
        )
        row(make.__name__, ours, theirs / ours, found, found / tree)
    header(
        "`find_clusters`",
        "Seconds",
        "Over its tree",
        "With the map, s",
        "Speed-up on UMAP with HDBSCAN",
    )
    umap_hdbscan(cases.gaussian(5000, 20), "cosine", None)  # It compiles in each process.
    for name, X in cases.available(_MANY_COLUMNS | {"embeddings": partial(cases.embeddings, data)}):
        metric = "cosine" if name == "embeddings" else "euclidean"
        jobs = [partial(run, X, metric=metric) for run in (mt.find_clusters, mt.spanning_tree)]
        if name == "embeddings":
            jobs += [partial(mt.neighbor_map, X, metric), partial(umap_hdbscan, X, metric, None)]
        found, tree, *mapped = race(*jobs)[0]
        row(
            name,
            found,
            found / tree,
            *([found + mapped[0], mapped[1] / (found + mapped[0])] if mapped else ["", ""]),
        )
    header("Percolation, 200 runs", "Known", "Mean", "Its standard error", "Deviation of one run")
    discs = [mt.percolation(X).filling for X in np.random.default_rng(0).random((200, 10_000, 2))]
    for name, known, found in (
        ("square bond, 128²", 0.5, mt.lattice_percolation((128, 128), "bond", 200).thresholds),
        ("square site, 128²", 0.592746, mt.lattice_percolation((128, 128), "site", 200).thresholds),
        ("cubic bond, 24³", 0.2488, mt.lattice_percolation((24, 24, 24), "bond", 200).thresholds),
        ("Bethe bond, z = 3", 0.5, mt.bethe_percolation(3, "bond", 200).thresholds),
        ("filling of 10,000 discs", 1.128, np.array(discs)),
    ):
        spread = found.std(ddof=1)
        row(name, *(f"{value:.4f}" for value in (known, found.mean(), spread / 200**0.5, spread)))
