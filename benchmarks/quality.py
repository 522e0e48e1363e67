"""Mean adjusted Rand index. Reference label 0 is not scored, and noise counts as one cluster."""

from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import cluster, datasets
from sklearn.metrics import adjusted_rand_score

import mergetree as mt
from benchmarks import samples
from benchmarks.measure import header, row
from mergetree.runtime.arrays import Floats, Indices

Labelled = tuple[Floats, Indices]
_REAL = {  # The file, its classes, other columns to drop, and whether to z-score it.
    "olive.csv": ("region", [], True),
    "wine.csv": ("cultivar", [], True),
    "wdbc.csv": ("diagnosis", [], True),
    "penguins.csv": ("species", ["year"], True),
    "digits.csv": ("digit", [], False),
    "tissue_expression.csv.gz": ("tissue", [], False),
}
_METHODS: dict[str, Callable[[Floats, int], Indices]] = {
    "`find_clusters`": lambda X, k: mt.find_clusters(X).labels,
    "`find_clusters`, told the number": lambda X, k: mt.find_clusters(X, k).labels,
    "`HDBSCAN`": lambda X, k: mt.HDBSCAN().fit_predict(X),
    "scikit-learn's `HDBSCAN`": lambda X, k: cluster.HDBSCAN(copy=True).fit_predict(X),
}


def run(data: Path) -> None:
    """Print the tables."""
    suites = {"Benchmark suite": bench(data), "Real": real(data), "Generated": generated()}
    suites = {name: sets for name, sets in suites.items() if sets}
    header("Method", *suites)
    for name, method in _METHODS.items():
        row(
            name,
            *(
                float(np.mean([score(method, *case) for case in sets.values()]))
                for sets in suites.values()
            ),
        )
    header(
        "Unimodal, 1 to 20 dimensions",
        "Samples",
        "One cluster, %",
        "With an outlier, %",
        '"Clustered", %',
    )
    for name, clouds in unimodal().items():
        found = [mt.find_clusters(X) for X in clouds]
        flags = [
            (f.n_clusters == 1, bool(f.outliers), mt.tendency(X).clustered)
            for f, X in zip(found, clouds, strict=True)
        ]
        row(name, len(clouds), *(100 * np.mean(flags, axis=0)).tolist())


def score(method: Callable[[Floats, int], Indices], X: Floats, classes: Indices) -> float:
    """Score one method on one set."""
    is_scored = classes > 0
    labels = method(X, len(np.unique(classes[is_scored])))
    return adjusted_rand_score(classes[is_scored], labels[is_scored])


def bench(data: Path) -> dict[str, Labelled]:
    """Read the sets of the folder ``bench``."""
    tables = {path.stem: pd.read_csv(path) for path in sorted(data.glob("bench/*.csv"))}
    return {
        name: (t.drop(columns="label").to_numpy(float), t.label.to_numpy())
        for name, t in tables.items()
    }


def real(data: Path) -> dict[str, Labelled]:
    """Read the real sets."""
    sets = {}
    for name, (classes, dropped, is_scaled) in _REAL.items():
        if (data / name).exists():
            table = pd.read_csv(data / name)
            X = table.drop(columns=[classes, *dropped]).select_dtypes("number").dropna()
            rows = (X - X.mean()) / X.std(ddof=0) if is_scaled else X
            sets[name] = rows.to_numpy(float), pd.factorize(table[classes][X.index])[0] + 1
    return sets


def generated() -> dict[str, Labelled]:
    """Make sets of known make-up, from seeds that played no part in choosing the rule."""
    return {
        f"{name} {seed}": (X, y + 1) for seed in range(100, 104) for name, (X, y) in _draw(seed)
    }


def _draw(seed: int) -> Iterator[tuple[str, Labelled]]:
    random = np.random.default_rng(seed)
    yield "moons", datasets.make_moons(600, noise=0.09, random_state=seed)
    yield "circles", datasets.make_circles(900, noise=0.06, factor=0.45, random_state=seed)
    for d, (name, sizes, apart) in product(
        (2, 5, 30),
        [
            ("even", [150] * 5, 5),
            ("uneven", [900, 300, 100, 40], 7),
            ("small", [2000, 2000, 15], 10),
        ],
    ):
        grid = np.column_stack(np.divmod(np.arange(len(sizes)), 2))
        centres = np.eye(len(sizes), d) / np.sqrt(2) if d >= len(sizes) else grid
        X, y = datasets.make_blobs(sizes, centers=apart * centres, random_state=seed)
        yield f"{name} {d}", (X, y)
        yield (
            f"{name} {d} sheared and rounded",
            ((X @ (np.eye(d) + random.normal(0, 0.3 / d**0.5, (d, d)))).round(1), y),
        )


def unimodal() -> dict[str, list[Floats]]:
    """Draw each shape in several sizes and dimensions, as it is and rounded."""
    random, clouds = np.random.default_rng(100), {}
    for name, shape in (samples.UNIMODAL | {"arc": samples.arc}).items():
        if name not in ("plateau", "rounded"):
            sizes = product(
                (100, 400, 2000), (2, 2, 3, 5, 10, 20) if name == "arc" else (1, 2, 3, 5, 10, 20)
            )
            drawn = [shape(random, n, d) for n, d in list(sizes) * 4]
            clouds[name] = [
                X if k % 2 == k // 18 % 2 else (4 * X / X[:, 0].std()).round()
                for k, X in enumerate(drawn)
            ]
    return clouds
