"""What the k-d tree does only for many rows: its shared build, rough lists, and proved votes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import mergetree as mt
from mergetree.runtime.threads import Pool
from mergetree.space.mixed import make_mixed
from mergetree.space.norms import SQUARES, distances_of
from mergetree.space.points import make_points
from mergetree.spanning.boruvka import ListRequest
from mergetree.spanning.engines import paying_kd_tree
from mergetree.spanning.kdtree.build import CHILD, DEPTH, START, STOP, build
from mergetree.spanning.kdtree.engine import KdSearch
from mergetree.spanning.kdtree.queries import Vote, query
from tests import oracles
from tests.spanning.test_engines import span_with, tile_edges
from tests.strategies import generators

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    "rows",
    [
        RANDOM.normal(size=(20_000, 3)),
        np.indices((150, 100), float).reshape(2, -1).T.copy(),
        np.geomspace([1e-300], [1e300], 300_000),
    ],
    ids=["normal", "lattice", "exponential"],
)
def test_a_tree_that_threads_have_built_holds_each_row_once(rows):
    with Pool(3) as pool, Pool(1) as alone:
        built = build(rows, pool)
        assert np.array_equal(built.tree.nodes[:, :3], build(rows, alone).tree.nodes[:, :3])
    nodes, ordered = built.tree.nodes, rows[built.order]
    assert len(built.stops) > 2
    assert np.array_equal(np.sort(built.order), np.arange(len(rows)))
    assert np.array_equal(built.tree.columns[:, : len(rows)].T, ordered)
    starts, stops = nodes[built.leaves, START], nodes[built.leaves, STOP]
    assert [0, *stops] == [*starts, len(rows)]
    assert 0 < (stops - starts).min() <= (stops - starts).max() <= 16
    assert np.array_equal(
        built.tree.boxes[built.leaves, :, 0], np.minimum.reduceat(ordered, starts)
    )
    assert np.array_equal(built.tree.boxes[0].T, [rows.min(axis=0), rows.max(axis=0)])
    parents = nodes[nodes[:, CHILD] > 0]
    first, second = nodes[parents[:, CHILD]], nodes[parents[:, CHILD] + 1]
    assert np.array_equal(parents[:, [START, STOP]].T, [first[:, START], second[:, STOP]])
    assert np.array_equal(first[:, STOP], second[:, START])
    assert np.array_equal(first[:, DEPTH], parents[:, DEPTH] + 1)
    assert built.depth == nodes[:, DEPTH].max()


def rough_lists(X, metric):
    with Pool(2) as pool:
        request = ListRequest(8, lambda _: None)
        search = KdSearch(
            make_points(X, metric, None), np.ones(len(X), np.int32), 1, pool, request, 0.5
        )
        lists = search.nearest()[0]
    back = search.order.argsort()
    distances = distances_of(search.norm, lists.weight.ravel()).reshape(-1, 8)
    return search.order[lists.neighbour][back], distances[back], search.sampled_hits


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_a_rough_list_misses_no_row_that_is_twice_as_near_as_its_last(metric):
    X, order = RANDOM.normal(size=(500, 6)), RANDOM.permutation(500)
    listed, distances, hits = rough_lists(X, metric)
    true = oracles.distances(X, metric) + np.diag([np.inf] * 500)
    np.testing.assert_allclose(distances, np.take_along_axis(true, listed, 1))
    assert 0.7 < hits.mean() == (listed[:, 0] == true.argmin(axis=1)).mean() < 1
    np.put_along_axis(true, listed, np.inf, 1)
    assert 0.5 <= (true.min(axis=1) / distances[:, -1]).min() < 0.65
    assert np.array_equal(order[rough_lists(X[order], metric)[0]], listed[order])


@given(generators, st.sampled_from([0.05, 0.3]), st.booleans())
def test_a_vote_is_proved_unanimous_just_where_no_other_label_is_as_near(random, care, is_grid):
    X = random.integers(5, size=(400, 4)) * 1.0 if is_grid else random.normal(size=(400, 4))
    known, new = np.unique(X[:300], axis=0), X[300:]
    labels = (known[:, 0] > known[:, 0].mean()) - (random.random(len(known)) < 0.02) * 1
    with Pool(2) as pool:
        tree = build(known, pool)
        found = query(tree, SQUARES, new, 5, pool, Vote.among(tree, labels, 3, care, pool))
    squares, listed = cdist(new, known, "sqeuclidean"), found.rows
    reach = np.take_along_axis(squares, listed, 1)
    assert (reach >= np.sort(squares)[:, :5]).all()
    dissents = (squares <= reach[:, [2]]) & (labels != labels[listed[:, :1]])
    assert np.array_equal(found.is_unanimous, ~dissents.any(axis=1))


@pytest.mark.parametrize("min_samples", [1, 6])
def test_gower_in_the_k_d_tree_gives_the_tiles_weights_to_the_bit(min_samples):
    table = pd.DataFrame(RANDOM.normal(size=(1500, 2)).round(1), columns=["a", "b"])
    table = table.assign(k=RANDOM.choice(list("wxyz"), 1500), j=RANDOM.choice(list("pq"), 1500))
    span = mt.spanning_tree(table, "gower", min_samples)
    assert np.array_equal(span.weights, span_with(tile_edges, table, "gower", min_samples).weights)
    oracles.assert_minimal(
        span, oracles.reachability(oracles.gower(table), min_samples), atol=1e-12
    )
    table = table.drop_duplicates().assign(c=lambda rows: np.arange(len(rows)))
    tables = table, table.assign(flag=table.a > 0), table.assign(a=table.a.where(table.b > -1))
    copies = np.ones(len(table), np.int32)
    searches = [paying_kd_tree(make_mixed(each), copies, 1, Pool(1)) for each in tables]
    assert [each is not None for each in searches] == [True, False, False]
