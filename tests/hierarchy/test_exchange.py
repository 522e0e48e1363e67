from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

import mergetree as mt
from mergetree.hierarchy import archive
from tests import oracles
from tests.strategies import clouds, with_min_samples


@given(clouds(rows=(2, 40)))
def test_scipy_reads_the_same_heights_from_the_linkage(X):
    tree = mt.cluster_tree(X)
    linkage = tree.to_linkage()
    assert hierarchy.is_valid_linkage(linkage)
    assert np.array_equal(squareform(hierarchy.cophenet(linkage)), oracles.all_merge_heights(tree))


def test_newick_has_multiway_nodes_and_keeps_names_as_text():
    text = mt.cluster_tree([0, 1, 2, 5]).to_newick(["a", "it's", "x_(y):1;", "two\nlines"])
    assert text == "('two lines':3.0,(a:1.0,'it''s':1.0,'x_(y):1;':1.0):2.0);"


@given(with_min_samples(clouds()))
def test_a_saved_tree_comes_back_whole(tmp_path_factory, case):
    path = tmp_path_factory.getbasetemp() / "tree"
    tree = mt.cluster_tree(case[0], "manhattan", case[1], "zscore")
    tree.save(path)
    loaded = mt.load(path)
    assert loaded.origin == tree.origin
    assert all(map(np.array_equal, loaded.nodes, tree.nodes))


def test_format_version_1_still_opens():
    tree = mt.load(Path(__file__).with_name("version_1.tree"))
    assert tree.merge_height([0, 0, 0, 3], [0, 1, 4, 4]).tolist() == [0.125, 0.125, 0.5, 0.25]
    assert (tree.origin.min_samples, tree.origin.scaling.divisor) == (2, (8,))
    assert tree.origin.column_names == ("x",)


def test_format_version_2_still_opens():
    origin = mt.load(Path(__file__).with_name("version_2.tree")).origin
    assert (origin.transform, origin.partial_rows) == ("sqrt", 1)


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(archive, "VERSION", 99)
        mt.cluster_tree([0, 1]).save(tmp_path / "tree")
    with pytest.raises(mt.InputError, match=r"version 99.*Upgrade"):
        mt.load(tmp_path / "tree")


@pytest.mark.parametrize(
    "damage",
    [
        {"parent": np.int32([3, 3, 9, 4, 4])},
        {"parent": np.int32([1, 0, 4, 4, 4])},
        {"birth": np.array([0, 0, 0, 5.0, 2.0])},
        {"birth": np.array([print] * 5)},
        {"mergetree": np.uint8([1])},
    ],
)
def test_a_damaged_tree_is_refused(tmp_path, damage):
    path = tmp_path / "tree.npz"
    mt.cluster_tree([0, 1, 3]).save(path)
    with np.load(path) as saved:
        arrays = dict(saved) | damage
    np.savez(path, **arrays)
    with pytest.raises(mt.InputError, match="damaged"):
        mt.load(path)


@pytest.mark.parametrize("method", ["single", "average", "complete", "ward"])
@given(clouds(rows=(2, 40)))
def test_a_linkage_keeps_its_heights(method, X):
    linkage = hierarchy.linkage(squareform(oracles.distances(X)), method)
    heights = oracles.all_merge_heights(mt.ClusterTree.from_linkage(linkage))
    assert np.array_equal(heights, squareform(hierarchy.cophenet(linkage)))


def test_a_forest_comes_back_from_its_linkage():
    tree = mt.cluster_tree([1, np.inf, np.inf], "precomputed")
    assert mt.merge_distortion(tree, mt.ClusterTree.from_linkage(tree.to_linkage())).value == 0


@pytest.mark.parametrize(
    ("linkage", "message"),
    [
        (hierarchy.linkage([[0, 0], [1, 0], [0.5, 0.9]], "centroid"), "go down: row 1"),
        ([[0, 1, np.nan, 2]], "row 0 is nan"),
        ([[0, 0, 1, 2]], "no linkage matrix"),
        ([[0, 3, 1, 2], [1, 2, 1, 3]], "no linkage matrix"),
        ([0, 1, 1, 2], "4 columns"),
    ],
)
def test_a_bad_linkage(linkage, message):
    with pytest.raises(mt.InputError, match=message):
        mt.ClusterTree.from_linkage(linkage)
