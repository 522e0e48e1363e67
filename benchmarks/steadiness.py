"""Whether the default clusters stay when the input changes in ways that should not matter, whether
they stay away from data with none, and how well the map and the outlier scores do."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist
from sklearn.ensemble import IsolationForest
from sklearn.metrics import adjusted_rand_score, roc_auc_score
from sklearn.neighbors import NearestNeighbors

import mergetree as mt
from benchmarks import shapes
from benchmarks.cases import LabelledSet, labelled_sets
from benchmarks.measure import header, row
from mergetree.runtime.arrays import Floats, Indices


def run(data: Path) -> None:
    """Print the tables."""
    if sets := labelled_sets(data):
        header(
            "Set",
            "Clusters",
            "Same of 3 changes",
            "Agreement, 5% dropped",
            "Agreement as a matrix",
            "Own class: map less data",
            "Outlier AUC",
            "IsolationForest",
        )
        table = []
        for case in sets:
            table.append([*_agreements(case), _map_gain(case), *_outlier_aucs(case)])
            row(case.name, *table[-1])
        row("Mean", *np.mean(table, axis=0).tolist())
    if (data / "shuttle.csv.gz").exists():
        shuttle = pd.read_csv(data / "shuttle.csv.gz").query("`class` != 'High'")
        scores = mt.find_clusters(shuttle.drop(columns="class"), scale="zscore").outlier_scores
        is_odd = shuttle["class"] != shuttle["class"].mode()[0]
        print(f"\nOutlier AUC on shuttle: {roc_auc_score(is_odd, scores):.3f}")
    header("One cloud", "Samples", "One cluster, %", "With an outlier, %")
    random, table = np.random.default_rng(100), []
    for name, draw in shapes.UNIMODAL.items():
        sizes = list(product((50, 100, 300, 1000, 3000), (1, 2, 3, 4, 5, 10, 30, 100, 400))) * 2
        found = (mt.find_clusters(draw(random, n, d)) for n, d in sizes)
        table.append(100 * np.mean([(f.n_clusters == 1, bool(f.outliers)) for f in found], axis=0))
        row(name, len(sizes), *table[-1].tolist())
    row("Mean", "", *np.mean(table, axis=0).tolist())


def _agreements(case: LabelledSet) -> list[float]:
    X, random = case.X, np.random.default_rng(100)
    labels = mt.find_clusters(X, metric=case.metric).labels

    def agreement(changed: Floats, rows: Indices | slice = slice(None)) -> float:
        theirs = mt.find_clusters(changed, metric=case.metric).labels
        return adjusted_rand_score(labels[rows], theirs)

    changes = X[:, ::-1], 1.0001 * X, X + random.normal(0, 1e-9, X.shape)
    kept = [random.permutation(len(X))[: round(0.95 * len(X))] for _ in range(5)]
    as_given = mt.find_clusters(X, metric=case.metric, adapt=False).labels
    of_matrix = mt.find_clusters(pdist(X, case.metric), metric="precomputed").labels
    return [
        int(labels.max()) + 1,
        sum(agreement(changed) == 1 for changed in changes),
        float(np.mean([agreement(X[rows], rows) for rows in kept])),
        adjusted_rand_score(as_given, of_matrix),
    ]


def _map_gain(case: LabelledSet) -> float:
    def share(X: Floats) -> float:
        neighbours = NearestNeighbors(n_neighbors=10).fit(X).kneighbors()[1]
        return float((case.classes[neighbours] == case.classes[:, None]).mean())

    return round(share(mt.neighbor_map(case.X, case.metric).points) - share(case.X), 3)


def _outlier_aucs(case: LabelledSet) -> list[float]:
    """Thin each of up to four classes in turn to 2.5% of the rows."""
    random, aucs = np.random.default_rng(100), []
    for thinned in random.permutation(case.count)[:4]:
        usual = np.flatnonzero(case.classes != thinned)
        odd = random.permutation(np.flatnonzero(case.classes == thinned))[
            : max(len(usual) // 39, 2)
        ]
        X = case.X[np.concatenate([usual, odd])]
        ours = mt.find_clusters(X, metric=case.metric).outlier_scores
        theirs = -IsolationForest(random_state=0).fit(X).score_samples(X)
        aucs.append([roc_auc_score(np.arange(len(X)) >= len(usual), s) for s in (ours, theirs)])
    return np.mean(aucs, axis=0).tolist()
