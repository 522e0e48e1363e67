"""Whether the error bars are right: stability against fresh samples of known mixtures, branch
support on planted groups, and `compare` on samples of one source."""

import subprocess
import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import roc_auc_score

import mergetree as mt
from benchmarks.measure import header, race, row

_FRESH = 8


def run(data: Path) -> None:
    """Print the tables."""
    header(
        "Clusters",
        "Mean error",
        "Mean bias",
        "Stable",
        "Of them at 0.7, %",
        "Rows' AUC",
        "With merged classes",
    )
    row(*calibration(seed=100))
    _branches()
    _comparisons()
    _commands(data)


def calibration(seed: int) -> tuple[object, ...]:
    """Compare each reported figure with the Jaccard index that fresh samples give."""
    random, reported, real = np.random.default_rng(seed), [], []
    areas = {True: [], False: []}
    for d, apart, n in product((2, 3, 5, 10, 20), (2.5, 3, 3.5, 4, 5, 7), (200, 600)):
        k = random.integers(2, 6)
        centres = random.normal(size=(k, d))
        centres *= apart / np.sort(cdist(centres, centres))[:, 1].mean()
        draw = partial(_draw, random, centres, random.dirichlet(np.full(k, 8)), n)
        X, classes = draw()
        steady = mt.stability(X)
        reported += steady.clusters.tolist()
        real += np.mean([_returns(X, steady.labels, draw()[0]) for _ in range(_FRESH)], 0).tolist()
        usual = [np.bincount(classes[steady.labels == c]).argmax() for c in set(steady.labels)]
        is_wrong = np.take(usual, steady.labels) != classes
        # Where classes were merged, the cluster is wrong, and not some of its rows.
        if len(set(usual)) > 1 and is_wrong.any():
            areas[len(set(usual)) == k].append(roc_auc_score(is_wrong, -steady.rows))
    said, found = np.array(reported), np.array(real)
    kept = found[said >= 0.85] >= 0.7
    errors = said - found
    return (
        len(said),
        abs(errors).mean(),
        errors.mean(),
        len(kept),
        100 * kept.mean(),
        *map(np.mean, areas.values()),
    )


def _draw(random, centres, weights, n):
    classes = random.choice(len(centres), n, p=weights)
    return centres[classes] + random.normal(size=(n, centres.shape[1])), classes


def _returns(X, labels, fresh):
    """Give each row the cluster of its five nearest fresh rows, and match the two labellings."""
    near = mt.find_clusters(fresh).labels[cdist(X, fresh).argsort()[:, :5]]
    theirs = np.array([np.bincount(votes + 1).argmax() for votes in near])
    return [
        max((ours & (theirs == c)).sum() / (ours | (theirs == c)).sum() for c in set(theirs))
        for ours in labels == np.arange(labels.max() + 1)[:, None]
    ]


def _branches() -> None:
    header("Columns", "True groups, least support", "Branches within them, median")
    for width in (200, 2000):
        random, true, within = np.random.default_rng(width), [], []
        for _ in range(5):
            X = 0.7 * random.normal(size=(4, width)).repeat(8, 0) + random.normal(size=(32, width))
            branches = mt.branch_support(X)
            for node in range(32, len(branches.support)):
                members = branches.tree.members(node)
                if np.ptp(members // 8) == 0:
                    (true if len(members) == 8 else within).append(branches.support[node])
        row(width, min(true) if len(true) == 20 else 0, np.median(within))


def _comparisons() -> None:
    sources = {
        "Gaussian, 3 columns": lambda random, n: random.normal(size=(n, 3)),
        "lognormal, 20 columns": lambda random, n: random.lognormal(size=(n, 20)),
        "two blobs": lambda random, n: (
            random.normal(size=(n, 2)) + 6 * (random.random((n, 1)) < 0.3)
        ),
        "ratings": lambda random, n: random.integers(1, 6, (n, 4)) + 0.0,
    }
    header("Source, 150 and 100 rows", '"Differ" in 200 pairs, %', "With a column moved by 1 sd, %")
    for name, draw in sources.items():
        random, said = np.random.default_rng(0), []
        for _ in range(200):
            a, b = draw(random, 150), draw(random, 100)
            moved = b + b[:, 0].std() * (np.arange(b.shape[1]) == 0)
            pairs = (mt.analyze_differences([a, other]).to_dict() for other in (b, moved))
            said.append([pair["differ"] for pair in pairs])
        row(name, *100 * np.mean(said, axis=0))


def _commands(data: Path) -> None:
    header("`mergetree cluster`", "Seconds", "With `--resamples 0`")
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        blobs = Path(folder, "blobs_5000x50.npy")
        np.save(blobs, random.normal(size=(10, 50)).repeat(500, 0) + random.normal(size=(5000, 50)))
        for path in filter(Path.exists, (data / "olive.csv", blobs, data / "embeddings_20k.npy")):
            command = [sys.executable, "-m", "mergetree", "cluster", path]
            jobs = (
                partial(subprocess.run, command + more, check=True, capture_output=True)
                for more in ([], ["--resamples", "0"])
            )
            row(path.stem, *race(*jobs, rounds=3, enough=20)[0])
