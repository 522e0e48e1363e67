import numpy as np
import pytest
from scipy import sparse

import mergetree as mt
from mergetree.spanning.tiles.nearby import Effort
from tests import oracles


@pytest.fixture(autouse=True)
def few_nearby_rows(monkeypatch):
    """So that a small input already misses edges."""
    monkeypatch.setattr("mergetree.spanning.short.THOROUGH", Effort(16, 2))
    monkeypatch.setattr("mergetree.spanning.short.paying_kd_tree", lambda *job: None)


@pytest.mark.parametrize("min_samples", [1, 5, 150])
@pytest.mark.parametrize("kind", ["euclidean", "cosine", "manhattan", "jaccard", "sparse"])
def test_it_never_merges_too_early(kind, min_samples):
    X = np.random.default_rng(0).normal(size=(300, 40))
    X = X > 0.5 if kind == "jaccard" else X
    metric = "euclidean" if kind == "sparse" else kind
    short = mt.short_spanning_tree(
        sparse.csr_array(X) if kind == "sparse" else X, metric, min_samples
    )
    exact = mt.spanning_tree(X, metric, min_samples)
    heights = [oracles.all_merge_heights(mt.cluster_tree(span)) for span in (short, exact)]
    assert (heights[0] >= heights[1]).all()
    assert len(short.edges) == len(X) - 1
    assert short.length > exact.length or min_samples == 150, "No edge was missed."
    ends = tuple(short.edges.T)
    cores = short.core_distances[short.edges].max(axis=1)
    np.testing.assert_allclose(short.weights, np.maximum(oracles.distances(X, metric)[ends], cores))


def test_recall_is_the_share_of_nearest_neighbours_found():
    X = np.random.default_rng(0).normal(size=(300, 40))
    short = mt.short_spanning_tree(X, min_samples=2)
    found = short.core_distances == mt.spanning_tree(X, min_samples=2).core_distances
    assert 0 < short.recall == found.mean() < 1


def test_the_recall_of_a_sample_has_an_interval():
    X = np.random.default_rng(0).normal(size=(1200, 40))
    short = mt.short_spanning_tree(X, min_samples=2)
    found = short.core_distances == mt.spanning_tree(X, min_samples=2).core_distances
    low, high = short.recall_interval
    assert high - 0.1 < low < found.mean() < high
    assert mt.cluster_tree(short).origin.kind == "short"
