from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from sklearn.metrics import adjusted_rand_score

import mergetree as mt

ORDERS = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf}


def distances(X, box, metric="euclidean"):
    """Try every image."""
    box = np.broadcast_to(box, X.shape[1])
    X = np.where(box < np.inf, X % np.where(box < np.inf, box, 1), X)
    shifts = product(*([-side, 0, side] if side < np.inf else [0] for side in box))
    gaps = X[:, None] - X
    return np.min([np.linalg.norm(gaps + s, ORDERS[metric], axis=2) for s in shifts], axis=0)


@st.composite
def boxes(draw, most=120):
    """Whole numbers give copies, ties, rows on the faces and rows outside."""
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    n, columns = draw(st.integers(2, most)), draw(st.integers(1, 3))
    box = random.choice([8, 12, 20, np.inf], columns, p=[0.3, 0.3, 0.3, 0.1])
    X = random.uniform(-10, draw(st.sampled_from([-5, 0, 25])), (n, columns))
    return X.round() if draw(st.booleans()) else X, box


@given(boxes(), st.sampled_from(list(ORDERS)), st.integers(1, 6))
def test_the_tree_is_that_of_all_images(case, metric, min_samples):
    X, box = case
    min_samples = min(min_samples, len(X))
    given_all = mt.spanning_tree(distances(X, box, metric), "precomputed", min_samples)
    span = mt.spanning_tree(X, metric, min_samples, box=box)
    np.testing.assert_allclose(span.weights, given_all.weights, atol=1e-12)
    np.testing.assert_allclose(span.core_distances, given_all.core_distances, atol=1e-12)


@given(boxes(), st.sampled_from([1.001, 2.001, 4.001, 30]), st.integers(1, 8))
def test_dbscan_is_that_of_all_images(case, eps, min_samples):
    X, box = case
    ours = mt.DBSCAN(eps, min_samples, box=box).fit(X)
    theirs = mt.DBSCAN(eps, min_samples, metric="precomputed").fit(distances(X, box))
    cores = theirs.core_sample_indices_
    assert np.array_equal(ours.core_sample_indices_, cores)
    assert np.array_equal(ours.labels_[cores], theirs.labels_[cores])
    assert np.array_equal(ours.labels_ < 0, theirs.labels_ < 0)
    assert np.array_equal(ours.labels_at(eps), ours.labels_)


def wraps(X, box, core, height):
    """Walk from each row over all images, and see whether one is reached in two places."""
    X = np.where(box < np.inf, X % np.where(box < np.inf, box, 1), X)
    steps = list(product(*([-1, 0, 1] if side < np.inf else [0] for side in box)))
    sides, is_born = np.nan_to_num(box, posinf=0), core <= height
    turns = {}
    for start in np.flatnonzero(is_born):
        waiting = [] if start in turns else [start]
        turns.setdefault(start, 0)
        for row in waiting:
            for step in steps:
                is_near = np.linalg.norm(X + step * sides - X[row], axis=1) <= height
                for other in np.flatnonzero(is_near & is_born):
                    waiting += [] if other in turns else [other]
                    if turns.setdefault(other, turns[row] + step[0]) != turns[row] + step[0]:
                        return True
    return False


@given(boxes(40), st.integers(1, 3))
def test_the_threshold_is_where_a_cluster_wraps(case, min_samples):
    X, box = case
    box[0], min_samples = min(box[0], 20), min(min_samples, len(X))
    core = np.sort(distances(X, box))[:, min_samples - 1]
    threshold = mt.percolation(X, min_samples=min_samples, box=box).threshold
    assert wraps(X, box, core, threshold * (1 + 1e-9))
    assert not wraps(X, box, core, threshold * (1 - 1e-9))


def test_a_thread_that_closes_only_after_two_turns_wraps():
    along = np.linspace(0, 2, 400, endpoint=False)
    X = np.column_stack([along, 0.2 * np.cos(np.pi * along), 0.2 * np.sin(np.pi * along)])
    assert mt.percolation(X, box=1).threshold < 0.01


@pytest.fixture
def droplets():
    """One lies across a corner, and one in the middle."""
    random = np.random.default_rng(0)
    return (random.normal(0, 0.3, (200, 3)) + np.repeat([0, 5], [120, 80])[:, None]) % 10


def test_estimators_place_new_rows_across_a_face(droplets, tmp_path):
    models = mt.HDBSCAN(10, box=10), mt.DBSCAN(1, box=10), mt.SingleLinkage(height=1, box=10)
    for model in models:
        assert model.fit_predict(droplets).tolist() == [0] * 120 + [1] * 80
        model.save(tmp_path / "model")
        for each in (model, mt.load(tmp_path / "model")):
            assert each.predict([[20, -10, 9.99], [15, 5, 5]]).tolist() == [0, 1]
    medoid = mt.HDBSCAN(10, box=10, store_centers="medoid").fit(droplets).medoids_[0]
    assert np.minimum(medoid, 10 - medoid).max() < 0.3
    with pytest.raises(mt.InputError, match="box` a cluster has no centroid"):
        mt.HDBSCAN(box=10, store_centers="centroid").fit(droplets)


def test_linkages_and_saved_trees_keep_the_box(droplets, tmp_path):
    box = [10, 10, np.inf]
    tree = mt.cluster_tree(droplets, linkage="average", box=box)
    expected = linkage(squareform(distances(droplets, box), checks=False), "average")
    np.testing.assert_allclose(tree.to_linkage()[:, 2], expected[:, 2])
    tree.save(tmp_path / "tree")
    assert mt.load(tmp_path / "tree").origin.box == tuple(box)
    assert mt.load(Path(__file__).parents[1] / "hierarchy" / "version_3.tree").origin.box == (10,)


@given(st.integers(0, 10**6))
def test_a_certificate_holds_when_rows_move_through_the_faces(seed):
    random = np.random.default_rng(seed)
    X, moves = random.uniform(0, 5, (30, 2)), random.normal(size=(30, 2))
    moves *= 0.1 / np.linalg.norm(moves, axis=1, keepdims=True)
    tree, moved = mt.cluster_tree(X, box=5), mt.cluster_tree(X + moves, box=5)
    pairs = np.triu_indices(30, 1)
    low, high = mt.certify(tree, 0.1).drift.bracket(tree.merge_height(*pairs))
    assert ((low <= moved.merge_height(*pairs)) & (moved.merge_height(*pairs) <= high)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"box": 0}, "above 0"),
        ({"box": [1, 2]}, "each of the 3 columns"),
        ({"box": np.nan}, "above 0"),
        ({"box": 1, "metric": "cosine"}, "needs the metric"),
        ({"box": 1, "scale": "zscore"}, "scale"),
        ({"box": 1, "linkage": "ward"}, "needs centres"),
    ],
)
def test_refusals(droplets, options, message):
    with pytest.raises(mt.InputError, match=message):
        mt.cluster_tree(droplets, **options)


def test_the_command_line(cli, droplets):
    pd.DataFrame(droplets, columns=list("xyz")).to_csv("atoms.csv", index=False)
    start = "cluster", "atoms.csv", "--box", "10,10,10"
    for how in (["--eps", 1], ["--height", 1, "--error", 0.01], ["--min-cluster-size", 10]):
        facts = cli.json(*start, *how, "--report", "page.html", "--save-model", "model")
        assert (facts["sizes"], facts["box"]) == ([120, 80], [10, 10, 10])
        assert facts["descriptions"][0]["marks"] == []
        cli("assign", "model", "atoms.csv", "-o", "out.csv")
        assert adjusted_rand_score(pd.read_csv("out.csv").cluster, np.arange(200) < 120) == 1
    cli("tree", "atoms.csv", "--box", 10, "-o", "saved")
    assert "Periodic box: 10 x 10 x 10." in cli("cluster", "saved", "--height", 1).stdout
    assert "around the box along column x" in cli("percolate", "atoms.csv", "--box", 10).stdout
    assert "--eps" in cli.error(*start)
    assert "--box" in cli.error(*start, "--eps", 1, "--profiles", "profiles.csv")
    assert "lengths such as" in cli.error("tree", "atoms.csv", "--box", "big")
