"""Models of clusters: what they refuse, how well they are calibrated, and what they cost."""

import time
from copy import deepcopy
from itertools import permutations
from pathlib import Path

import numpy as np
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

import mergetree as mt
from benchmarks import cases
from benchmarks.measure import header, race, row


def run(data: Path) -> None:
    """Print the tables."""
    _refusals({name: X for name, X, _, metric in cases.labelled_sets(data) if metric == "cosine"})
    _calibration()
    _costs()


def _refusals(texts: dict[str, np.ndarray]) -> None:
    header("Fitted on", "Other domain", "Own new rows refused", "Others refused", "AUC")
    random = np.random.default_rng(0)
    halves = {name: np.array_split(random.permutation(X), 2) for name, X in texts.items()}
    models = {
        name: mt.TreeClustering(metric="cosine").fit(old) for name, (old, _) in halves.items()
    }
    for own, other in permutations(texts, 2):
        model, new = models[own], [halves[own][1], halves[other][1]]
        is_own = np.repeat([1, 0], [*map(len, new)])
        auc = float(roc_auc_score(is_own, model.score_samples(np.vstack(new))))
        row(own, other, *(f"{(model.predict(X) == -1).mean():.1%}" for X in new), auc)


def _calibration() -> None:
    bounds = np.array([0, 0.6, 0.8, 0.95, 1])
    header(
        "Three Gaussians 3.5 sd apart",
        "Mean error against the posterior",
        *(f"Said, and right, up to {bound:g}" for bound in bounds[1:]),
    )
    random = np.random.default_rng(1)
    for n, d in ((600, 3), (3000, 3), (3000, 10), (3000, 20)):
        centres, truth = 3.5 / np.sqrt(2) * np.eye(3, d), np.arange(n + 9000) % 3
        X = random.normal(size=(len(truth), d)) + centres[truth]
        model = mt.TreeClustering(3, contamination=0).fit(X[:n])
        shares = model.predict_proba(X[n:])[:, model.predict(centres)]
        said, is_right = shares.max(axis=1), shares.argmax(axis=1) == truth[n:]
        bins = np.searchsorted(bounds[1:-1], said)
        row(
            f"{n:,} x {d}",
            float(np.abs(shares - softmax(X[n:] @ centres.T, axis=1)).mean()),
            *(f"{said[bins == k].mean():.2f}, {is_right[bins == k].mean():.2f}" for k in range(4)),
        )


def _costs() -> None:
    header("Case", "Fit, s", "First predict of as many, s", "Over the fit", "One row, ms")
    copies = cases.clustered(200_000, 10)
    copies[np.arange(len(copies)) % 10 < 8] = copies[0]
    for title, X in {
        "Gaussian, 100k x 2": cases.gaussian(200_000, 2),
        "Gaussian, 100k x 10": cases.gaussian(200_000, 10),
        "clustered, 100k x 10": cases.clustered(200_000, 10),
        "the same, 80% copies of one row": copies,
        "blobs, 20k x 128": cases.blobs(40_000, 128),
    }.items():
        old, new = X[::2], X[1::2]
        for kind in (mt.TreeClustering, mt.HDBSCAN):
            (fit,), (model,) = race(lambda kind=kind, old=old: kind().fit(old))
            (first,), _ = race(lambda model=model, new=new: deepcopy(model).predict(new))
            model.predict(new[:1])
            start = time.perf_counter()
            for k in range(20):
                model.predict(new[k : k + 1])
            row(
                f"{title}: {kind.__name__}",
                fit,
                first,
                first / fit,
                50 * (time.perf_counter() - start),
            )
