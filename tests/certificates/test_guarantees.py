import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mergetree as mt
from tests import oracles
from tests.certificates.attacks import assert_claims_hold, holds_together, worst_directions
from tests.strategies import bit_rows, clouds, generators, matrices, with_min_samples

POWERS = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf, "cosine": 2}
errors = st.sampled_from([0, 1e-7, 0.01, 0.1, 0.25, 0.5, 2])
small_clouds = with_min_samples(clouds(rows=(2, 14), columns=(1, 3)), most=3)


@pytest.mark.parametrize("metric", POWERS)
@given(small_clouds, errors, generators, st.booleans())
def test_moved_points(metric, case, error, random, is_worst):
    X, min_samples = case[0] + (metric == "cosine") * 0.3, case[1]
    tree = mt.cluster_tree(X, metric, min_samples)
    moves = worst_directions(X, tree, random) if is_worst else random.normal(size=X.shape)
    lengths = np.linalg.norm(moves, POWERS[metric], axis=1, keepdims=True)
    moved = mt.cluster_tree(X + error * moves / np.maximum(lengths, 1e-300), metric, min_samples)
    assert_claims_hold(mt.certify(tree, error), moved, random)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@given(small_clouds, errors, generators, st.sampled_from([None, "zscore", "range"]))
def test_errors_in_columns_go_through_the_scaling(metric, case, error, random, scale):
    units = 10.0 ** random.integers(-3, 4, case[0].shape[1])
    X, min_samples = (case[0] + 50) * units, case[1]
    tree, bounds = mt.cluster_tree(X, metric, min_samples, scale), error * units
    true = X + bounds * np.sign(worst_directions(case[0], tree, random))
    if scaling := tree.origin.scaling:
        true = (true - scaling.centre) / scaling.divisor
    moved = mt.cluster_tree(true, metric, min_samples)
    assert_claims_hold(mt.certify(tree, column_errors=bounds), moved, random)


@given(generators, errors, st.sampled_from([1, 30, 85]))
def test_moved_places(random, error, extent):
    places, bounds = random.uniform(-extent, extent, (10, 2)) * [1, 2], np.array([1, 2]) * error
    moved = mt.cluster_tree(places + bounds * random.choice([-1, 1], (10, 2)), "haversine")
    certificate = mt.certify(mt.cluster_tree(places, "haversine"), column_errors=bounds)
    assert_claims_hold(certificate, moved, random)


@given(bit_rows(rows=(2, 8)), generators, st.integers(0, 3), st.booleans())
def test_flipped_bits(X, random, count, is_dense):
    X = X | (is_dense & (random.random(X.shape[1]) < 0.5))
    flipped = X ^ (random.random(X.shape).argsort(axis=1) < count)
    certificate = mt.certify(mt.cluster_tree(X, "tanimoto"), count)
    assert_claims_hold(certificate, mt.cluster_tree(flipped, "tanimoto"), random)


@given(with_min_samples(matrices(rows=(2, 12)), most=3), errors, generators)
def test_distances_changed_in_the_worst_way(case, error, random):
    D, min_samples = case
    tree = mt.cluster_tree(D, "precomputed", min_samples)
    labels = tree.cut(random.choice(D[np.isfinite(D)]))
    # Stretch every distance inside a cluster, and close every gap.
    change = np.where(labels[:, None] == labels, error, -error) * ~np.eye(len(D), dtype=bool)
    moved = mt.cluster_tree(np.maximum(D + change, 0), "precomputed", min_samples)
    assert_claims_hold(mt.certify(tree, distance_error=error), moved, random)


@given(clouds(rows=(3, 12)), generators)
def test_just_beyond_its_margin_a_cluster_breaks(X, random):
    D = oracles.distances(X + random.normal(size=X.shape))
    tree = mt.cluster_tree(D, "precomputed")
    labels = tree.cut(n_clusters=2)
    cluster = mt.certify(tree, distance_error=0).clusters(labels)[0]
    change = np.where(labels[:, None] == labels, 1, -1) * ~np.eye(len(D), dtype=bool)
    for factor, survives in ((0.999, True), (1.001, False)):
        U = oracles.merge_heights(np.maximum(D + factor * cluster.margin * change, 0))
        assert holds_together(U, cluster.core, labels != 0) == survives


def test_equality_is_not_enough():
    tree = mt.cluster_tree([0, 1, 4])
    assert mt.certify(tree, 0.4999).clusters([0, 0, 1])[0].core.tolist() == [0, 1]
    assert not mt.certify(tree, 0.5).clusters([0, 0, 1])[0].certified
    assert mt.cluster_tree([-0.5, 1.5, 3.5]).merge_height(0, [1, 2]).tolist() == [2, 2]
