"""Tables with gaps and categories: whether true groups are found, and false ones are not."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import mergetree as mt
from benchmarks import cases
from benchmarks.measure import header, row

_SAMPLES, _SIZES = 30, (150, 600, 2000)


def run(data: Path) -> None:
    """Print the tables."""
    header("Case", *(f"{n:,} rows" for n in _SIZES))
    for title, measure in {
        "Three groups in ten columns, 15% missing: ARI": lambda r, n: _ari(
            *_with_gaps(r, n, 10, 3)
        ),
        "One Gaussian in ten columns, 15% missing: one cluster": lambda r, n: _is_one(
            _with_gaps(r, n, 10, 0)[0]
        ),
        "The same in three columns": lambda r, n: _is_one(_with_gaps(r, n, 3, 0)[0]),
        "Three classes in five categories, 90% pure: ARI": lambda r, n: _ari(
            *_answers(r, n, 0.9), "gower"
        ),
        "Five independent categories: one cluster": lambda r, n: _is_one(
            _answers(r, n, 1 / 3)[0], "gower"
        ),
    }.items():
        randoms = ([np.random.default_rng([99, n, k]) for k in range(_SAMPLES)] for n in _SIZES)
        row(
            title,
            *(
                float(np.mean([measure(r, n) for r in some]))
                for n, some in zip(_SIZES, randoms, strict=True)
            ),
        )
    header("Labelled set", "ARI", "With 15% of the cells blanked")
    for name, X, truth, metric in cases.labelled_sets(data):
        if metric == "euclidean" and X.shape[1] > 3 and len(X) < 3000:
            gaps = np.random.default_rng(0).random(X.shape) < 0.15
            gaps[gaps.all(axis=1)] = False
            row(name, _ari(X, truth), _ari(np.where(gaps, np.nan, X), truth))


def _with_gaps(
    random: np.random.Generator, n: int, d: int, spread: float
) -> tuple[np.ndarray, np.ndarray]:
    truth, gaps = np.arange(n) % 3, random.random((n, d)) < 0.15
    gaps[gaps.all(axis=1)] = False
    X = random.normal(size=(n, d)) + spread * random.normal(size=(3, d))[truth]
    return np.where(gaps, np.nan, X), truth


def _answers(random: np.random.Generator, n: int, purity: float) -> tuple[pd.DataFrame, np.ndarray]:
    truth = np.arange(n) % 3
    wrong = (truth[:, None] + random.integers(1, 3, (n, 5))) % 3
    return pd.DataFrame(
        np.where(random.random((n, 5)) < purity, truth[:, None], wrong).astype(str)
    ), truth


def _ari(X: object, truth: np.ndarray, metric: str = "euclidean") -> float:
    return float(adjusted_rand_score(truth, mt.find_clusters(X, metric=metric).labels))


def _is_one(X: object, metric: str = "euclidean") -> bool:
    return mt.find_clusters(X, metric=metric).n_clusters == 1
