"""Seconds for each public function and command, on a table of eight columns, to find cliffs.

What takes a tree or a result is timed without making that. Jobs for few dimensions get two columns.
Those that by their definition measure all pairs stop at 30,000 rows.
"""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import mergetree as mt
from benchmarks.measure import Job, header, race, row
from mergetree.runtime.arrays import Floats

SIZES = 300, 30_000, 1_000_000
_MOST_ROWS_FOR_ALL_PAIRS = 30_000


def run(data: Path) -> None:
    """Print the tables."""
    for jobs in (functions, commands):
        times: dict[str, list[float]] = {}
        for n in SIZES:
            for name, job in jobs(n):
                times.setdefault(name, []).append(race(job, rounds=2, enough=3)[0][0])
        header(jobs.__name__.capitalize(), *(f"{n:,} rows" for n in SIZES))
        for name, seconds in times.items():
            row(f"`{name}`", *seconds, *[""] * (len(SIZES) - len(seconds)))


def table(n: int, seed: int = 0) -> Floats:
    """Seven tilted groups of unequal sizes, with heavy tails, to five decimals."""
    fixed, random = np.random.default_rng(7), np.random.default_rng([n, seed])
    centres, tilts = 4 * fixed.normal(size=(7, 8)), fixed.normal(size=(7, 8, 8)) / 3
    counts = random.multinomial(n, 2.0 ** -np.arange(1, 8))
    groups = [random.standard_t(6, (count, 8)) @ tilts[k] for k, count in enumerate(counts)]
    return random.permutation(np.vstack(groups) + centres.repeat(counts, axis=0)).round(5)


def functions(n: int) -> Iterator[tuple[str, Job]]:
    """Give each public function's job on so many rows."""
    X, new = table(n), table(n, 1)
    flat = np.ascontiguousarray(X[:, :2])
    of_rows = mt.spanning_tree, mt.short_spanning_tree, mt.cluster_tree, mt.find_clusters
    for function in (*of_rows, mt.analyze, mt.tendency, mt.pca_map, mt.neighbor_map, mt.sammon_map):
        yield function.__name__, partial(function, X)
    for function in (mt.density_tree, mt.percolation, mt.analyze_modes, mt.analyze_percolation):
        yield function.__name__, partial(function, flat)
    yield "analyze_differences", partial(mt.analyze_differences, [X, new])
    yield "cluster_tree, Ward", partial(mt.cluster_tree, X, linkage="ward")
    yield "diverse_pick", partial(mt.diverse_pick, X, 100)
    yield "field_tree", partial(mt.field_tree, X[:, 0].reshape(100, -1))
    yield "lattice_percolation", partial(mt.lattice_percolation, (round(n**0.5),) * 2)
    for model in (mt.HDBSCAN(), mt.DBSCAN(), mt.SingleLinkage(), mt.TreeClustering()):
        yield f"{type(model).__name__}.fit", partial(model.fit, X)
        yield f"{type(model).__name__}.predict", partial(model.predict, new)
    yield from _of_trees(mt.spanning_tree(X), mt.cluster_tree(new))
    found = mt.find_clusters(X)
    yield "stability", partial(mt.stability, found)
    yield from _of_analysis(mt.analyze(X), new)
    if n <= _MOST_ROWS_FOR_ALL_PAIRS:
        yield "potential_clusters", partial(mt.potential_clusters, flat, 1.0)
        yield "dbcv", partial(mt.dbcv, X, found.labels)
        yield "butina", partial(mt.butina, X, metric="euclidean", height=1)
        yield "branch_support", partial(mt.branch_support, X, "ward", n_resamples=10)


def _of_trees(span: mt.SpanningTree, other: mt.ClusterTree) -> Iterator[tuple[str, Job]]:
    tree = mt.cluster_tree(span)
    yield "zahn_cut", partial(mt.zahn_cut, span)
    yield "outlier_scores", partial(mt.outlier_scores, tree)
    yield "certify", lambda: mt.certify(tree, 1e-4).cut(0.5)
    yield "bottleneck", partial(mt.bottleneck, tree.mergegram(), other.mergegram())
    yield "merge_distortion", partial(mt.merge_distortion, tree, other)
    yield "to_linkage", tree.to_linkage
    yield "to_newick", tree.to_newick


def _of_analysis(result: mt.Analysis, new: Floats) -> Iterator[tuple[str, Job]]:
    for method in (result.to_frame, result.to_dict, result.to_html):
        yield method.__name__, method
    for method in (result.model.predict, result.model.predict_proba):
        yield f"Model.{method.__name__}", partial(method, new)


def commands(n: int) -> Iterator[tuple[str, Job]]:
    """Give each command's job, as a whole process, on files of so many rows."""
    with TemporaryDirectory() as folder:
        for seed, name in enumerate(("a.csv", "b.csv")):
            frame = pd.DataFrame(table(n, seed), columns=list("pqrstuvw"))
            frame.to_csv(Path(folder, name), index=False)
        for line in (
            "cluster a.csv",
            "cluster a.csv -o out.csv --save-model a.model",
            "cluster a.csv --report out.html",
            "assign a.model b.csv -o out.csv",
            "tree a.csv -o out.tree",
            "modes a.csv --columns p,q",
            "compare a.csv b.csv",
            "percolate a.csv --columns p,q",
        ):
            words = [sys.executable, "-m", "mergetree", *line.split()]
            yield line, partial(subprocess.run, words, cwd=folder, check=True, capture_output=True)
