import numpy as np
import pandas as pd
import pytest

import mergetree as mt

LINE = [0, 1, 3, 7, 10]


@pytest.mark.parametrize(
    ("error", "core", "margin"),
    [(1, [0, 1, 2, 3, 4], 2), (2, [0, 1, 2, 3], 2.75), (2.8, [1, 2], 3), (3, [], 3)],
)
def test_cores(error, core, margin):
    tree = mt.cluster_tree([0, 1, 2, 3, 7, 20, 21, 22], min_samples=3)
    first, second = mt.certify(tree, error).clusters(tree.cut(10))
    assert (first.core.tolist(), first.margin) == (core, pytest.approx(margin))
    assert (first.bulk.tolist(), first.bulk_margin) == ([0, 1, 2, 3, 4], pytest.approx(2))
    assert (second.certified, second.margin) == (error < 2.75, pytest.approx(2.75))


def test_a_lone_row_needs_only_half_its_death():
    lone = mt.certify(mt.cluster_tree([0, 1, 4]), 1.4).clusters([0, 0, 1])[1]
    assert (lone.core.tolist(), lone.margin) == ([2], pytest.approx(1.5))


def test_attached_rows_fall_back_on_the_largest_node_inside():
    cluster = mt.certify(mt.cluster_tree(LINE), 0.1).clusters([0, 0, 0, 0, -1])[0]
    assert (cluster.size, cluster.core.tolist(), cluster.margin) == (
        4,
        [0, 1, 2],
        pytest.approx(0.5),
    )


def test_intervals_and_orders():
    certificate = mt.certify(mt.cluster_tree(LINE), 0.3)
    assert certificate.merge_height(0, 2) == pytest.approx((1.4, 2.6))
    assert certificate.ordered((0, 1), (3, 4))
    assert not certificate.ordered((3, 4), (0, 1))
    assert not certificate.ordered((0, 1), (0, 2))
    ranking = certificate.ranking([(0, 4), (0, 1), (3, 4)])
    assert (ranking.order.tolist(), ranking.unresolved) == ([1, 2, 0], [(2, 0)])


def test_cuts():
    tree = mt.cluster_tree(LINE)
    assert mt.certify(tree, 0.24).cut(3.5).certified
    cut = mt.certify(tree, 0.26).cut(3.5)
    assert not cut.certified
    assert (cut.finer.tolist(), cut.coarser.tolist()) == ([0, 0, 0, 1, 2], [0] * 5)
    assert mt.certify(tree, 0.2).cut(0.1).certified


def test_column_errors():
    frame = pd.DataFrame({"a": [0, 10], "b": [0, 0.5]})
    assert mt.certify(mt.cluster_tree(frame), column_errors=0.05).error == pytest.approx(0.0707107)
    tree = mt.cluster_tree(frame, "manhattan", scale="range")
    for errors in ({"b": 0.1, "a": 1}, pd.Series({"b": 0.1, "a": 1}), [1, 0.1]):
        assert mt.certify(tree, column_errors=errors).error == pytest.approx(0.3)


def test_short_rows_turn_far_under_cosine():
    low, high = mt.certify(mt.cluster_tree([[0.1, 0], [0, 5]], "cosine"), 0.05).merge_height(0, 1)
    assert (low, high) == pytest.approx((1 - np.sqrt(0.75), 1 + np.sqrt(0.75)), abs=1e-6)


@pytest.mark.parametrize(
    ("tree", "options", "message"),
    [
        (lambda: mt.cluster_tree(LINE), {}, "exactly one"),
        (lambda: mt.cluster_tree(LINE), {"error": -1}, "0 or more"),
        (lambda: mt.cluster_tree(LINE), {"error": np.nan}, "finite"),
        (lambda: mt.cluster_tree(LINE), {"column_errors": [1, 2]}, "1 columns"),
        (lambda: mt.cluster_tree({"a": [1], "b": [2]}), {"column_errors": {"a": 1}}, "column 'b'"),
        (lambda: mt.cluster_tree([1], "precomputed"), {"error": 1}, "distance_error"),
        (lambda: mt.cluster_tree(LINE, "hamming"), {"column_errors": 1}, "distance_error"),
        (lambda: mt.cluster_tree([0, 1], "jaccard"), {"error": 0.01}, "whole number"),
        (lambda: mt.cluster_tree(mt.short_spanning_tree(LINE)), {"error": 1}, "short tree"),
        (lambda: mt.ClusterTree.from_linkage([[0, 1, 1, 2]]), {"error": 1}, "linkage"),
        (lambda: mt.spanning_tree(LINE), {"error": 1}, "Expected a ClusterTree"),
    ],
)
def test_refusals(tree, options, message):
    with pytest.raises(mt.InputError, match=message):
        mt.certify(tree(), **options)
