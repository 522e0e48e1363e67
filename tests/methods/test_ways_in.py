"""Every method gives the same labels and predictions, whichever way it is called."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from typer.testing import CliRunner

import mergetree as mt
from mergetree.cli.app import app
from mergetree.cli.options import flag
from mergetree.methods.registry import METHODS
from tests import oracles
from tests.strategies import generators

OPTIONS = {
    "single": {"height": 1.5},
    "dbscan": {"eps": 1.2},
    "butina": {"height": 3.0},
    "potential": {"bandwidth": 1.0},
    **{name: {"clusters": 4} for name in ("diverse", "kmeans", "ward", "average", "complete")},
}
ESTIMATORS = {
    "auto": mt.TreeClustering,
    "single": lambda: mt.SingleLinkage(height=1.5),
    "dbscan": lambda: mt.DBSCAN(1.2),
    "hdbscan": mt.HDBSCAN,
    "leaf": lambda: mt.HDBSCAN(cluster_selection_method="leaf"),
}
FUNCTIONS = {
    "auto": lambda X: mt.find_clusters(X).labels,
    "single": lambda X: mt.cluster_tree(X).cut(1.5),
    "butina": lambda X: mt.butina(X, height=3.0, metric="euclidean").labels,
    "zahn": lambda X: mt.zahn_cut(mt.spanning_tree(X)).labels,
    "potential": lambda X: mt.potential_clusters(X, 1.0).labels,
    **{
        name: lambda X, name=name: mt.cluster_tree(X, linkage=name).cut(n_clusters=4)
        for name in ("ward", "average", "complete")
    },
}


def by_command(folder, fitted, new, options):
    def run(*words):
        result = CliRunner().invoke(app, list(map(str, [*words, "-o", folder / "out.csv"])))
        assert result.exit_code == 0, result.output
        return pd.read_csv(folder / "out.csv").cluster.to_numpy()

    fitted.to_csv(folder / "fitted.csv", index=False)
    new.to_csv(folder / "new.csv", index=False)
    flags = [word for name, value in options.items() for word in (flag(name), value)]
    labels = run("cluster", folder / "fitted.csv", *flags, "--save-model", folder / "model")
    return labels, run("assign", folder / "model", folder / "new.csv")


@pytest.mark.filterwarnings("ignore:One group holds")
@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=4)
@given(generators)
def test_every_way_in_gives_the_same(method, random):
    rows = random.normal(size=(150, 3)) + 7 * np.eye(3)[random.integers(3, size=150)]
    fitted, new = (pd.DataFrame(each, columns=list("abc")) for each in (rows[:100], rows[100:]))
    options = {"method": method, "scale": "none", "resamples": 0} | OPTIONS.get(method, {})
    result = mt.analyze(fitted, **options)
    expected = np.append(result.labels, result.model.predict(new))
    of_array = mt.analyze(rows[:100], **options)
    with tempfile.TemporaryDirectory() as folder:
        ways = [by_command(Path(folder), fitted, new, options)]
        ways.append((of_array.labels, of_array.model.predict(rows[100:])))
        ways.append((result.labels, mt.load(Path(folder, "model")).predict(new)))
    if method in ESTIMATORS:
        estimator = ESTIMATORS[method]().fit(fitted)
        ways.append((estimator.labels_, estimator.predict(new)))
    if method in FUNCTIONS:
        assert oracles.partition(FUNCTIONS[method](rows[:100])) == oracles.partition(result.labels)
    for way in map(np.concatenate, ways):
        assert oracles.partition(way) == oracles.partition(expected)
        assert np.array_equal(way == -1, expected == -1)


def test_stability_grades_the_very_clustering_that_it_is_given():
    X = np.random.default_rng(0).normal(size=(200, 2))
    found = mt.find_clusters(X, 3, random_state=5)
    steady = mt.stability(found, n_resamples=3, random_state=5)
    assert steady.labels is found.labels
    assert np.array_equal(mt.stability(X, 3, n_resamples=3, random_state=5).rows, steady.rows)
    by_seed = mt.analyze(X, clusters=3, seed=5, resamples=3)
    assert np.array_equal(by_seed.stability.rows, steady.rows)
    assert "seed 5" in by_seed.methods
    assert not np.array_equal(mt.analyze(X, clusters=3, resamples=3).stability.rows, steady.rows)
    with pytest.raises(mt.InputError, match="has its options already"):
        mt.stability(found, 4)


def test_the_estimator_takes_weights():
    X = np.random.default_rng(0).uniform(0, 14, (2000, 1))
    weights = np.exp(-((X[:, 0] % 7 - 3.5) ** 2) / 2)
    labels = mt.TreeClustering().fit(X, sample_weight=weights).labels_
    assert labels.max() == 1
    assert np.array_equal(labels, mt.find_clusters(X, sample_weight=weights).labels)


def test_short_only_makes_the_search_approximate():
    X = np.random.default_rng(0).normal(size=(3000, 20)) + 9 * np.eye(20)[np.arange(3000) % 3]
    found = mt.analyze(X, short=True, resamples=0).clustering
    assert found.is_approximate
    assert np.array_equal(found.labels, mt.find_clusters(X, exact=False).labels)
