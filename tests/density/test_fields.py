from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, sparse
from scipy.cluster.hierarchy import is_valid_linkage

import mergetree as mt
from tests import oracles
from tests.certificates.attacks import assert_claims_hold
from tests.strategies import generators


@st.composite
def fields(draw, side=6):
    random = draw(generators)
    shape = random.integers(1, side + 1, draw(st.integers(1, 3)))
    field = np.round(random.normal(size=shape), draw(st.sampled_from([0, 1, 9])))
    field.flat[1:] += np.where(
        random.random(field.size - 1) < draw(st.sampled_from([0, 0.3])), np.nan, 0
    )
    return field


@given(fields())
def test_every_level_agrees_with_scipys_labels(field):
    tree, touching = mt.field_tree(field), np.ones((3,) * field.ndim)
    for level in [*np.unique(field[~np.isnan(field)]), -np.inf, 9]:
        expected = ndimage.label(field >= level, touching)[0].ravel() - 1
        assert oracles.partition(tree.cut(level)) == oracles.partition(expected)


@pytest.mark.parametrize("form", [np.argwhere, sparse.csr_array, np.asarray])
@given(fields(side=3), generators)
def test_merge_heights_on_a_graph(form, field, random):
    depth = np.nan_to_num(-field.ravel(), nan=np.inf)
    touching = random.random((field.size, field.size)) < 0.1
    is_edge = touching | touching.T | np.eye(field.size, dtype=bool)
    expected = -oracles.merge_heights(np.where(is_edge, np.maximum.outer(depth, depth), np.inf))
    assert np.array_equal(oracles.all_merge_heights(mt.field_tree(field, form(touching))), expected)


@given(fields(side=3), generators, st.sampled_from([0, 0.05, 0.5]))
def test_no_height_moves_further_than_the_field(field, random, error):
    tree = mt.field_tree(field)
    moved = mt.field_tree(field + error * random.choice([-1, 1, 0.3], field.shape))
    assert_claims_hold(mt.certify(tree, error), moved, random)
    distortion = mt.merge_distortion(tree, moved).value
    assert mt.bottleneck(tree.mergegram(), moved.mergegram()) <= distortion <= error + 1e-12


def test_a_worked_saddle():
    values = np.array([0, 2, 0.5, 2, 0]) / (9 / 8)
    tree, moved = mt.field_tree(values), mt.field_tree(values + np.array([0, -1, 2, -1, 0]) * 0.015)
    assert tree.merge_height(1, 3) == 4 / 9
    assert oracles.as_multiset(tree.persistence().dots) == [(16 / 9, -np.inf), (16 / 9, 4 / 9)]
    assert mt.merge_distortion(tree, moved).value == pytest.approx(0.03)


def test_a_worked_order():
    tree = mt.field_tree(np.array([0, 2, 0.8, 1.6, 0.5, 1.2, 0]) / 6.1)
    assert tree.merge_height([1, 3], [3, 5]) == pytest.approx([8 / 61, 5 / 61])
    certificate = mt.certify(tree, 0.015)
    assert certificate.ordered((1, 3), (3, 5))
    assert certificate.merge_height(1, 3)[0] == pytest.approx(0.116148, abs=1e-6)
    assert not mt.certify(tree, 3 / 122).ordered((1, 3), (3, 5))


def test_a_gap_of_exactly_twice_the_error_proves_nothing():
    tree = mt.field_tree([1, Fraction(60, 100), 1, Fraction(55, 100), 1])
    assert mt.certify(tree, 0.02).ordered((0, 2), (2, 4))
    assert not mt.certify(tree, Fraction(25, 1000)).ordered((0, 2), (2, 4))


def test_a_plateau_is_one_node():
    diagram = mt.field_tree([0, 2, 2, 2, 1, 3]).mergegram()
    assert diagram.units == "value"
    assert oracles.as_multiset(diagram.dots) == [(0, -np.inf), (1, 0), (2, 1), (3, 1)]


def test_it_is_the_same_kind_of_tree(tmp_path):
    mt.field_tree([3, -1, np.nan, 2, 1]).save(tmp_path / "tree")
    tree = mt.load(tmp_path / "tree")
    assert tree.merge_height(0, [1, 2, 3]).tolist() == [-1, -np.inf, -np.inf]
    assert (tree.cut_height(n_clusters=2), tree.cut(n_clusters=2).tolist()) == (
        -1,
        [0, 0, -1, 1, 1],
    )
    assert is_valid_linkage(tree.to_linkage())
    assert tree.to_newick().splitlines()[0] == "2;"
    with pytest.raises(mt.InputError, match="different units"):
        mt.merge_distortion(tree, mt.cluster_tree(range(5)))


@pytest.mark.parametrize(
    ("values", "graph", "message"),
    [
        ([], None, "empty"),
        ([np.nan], None, "Every value is NaN"),
        ([0, np.inf], None, "inf in cell 1"),
        (np.zeros((2,) * 7), None, "at most 6 axes"),
        ([0, 1, 2], [[0, 3]], "cell 3"),
        ([0, 1, 2], [[0.5, 1]], "cell numbers"),
    ],
)
def test_bad_fields(values, graph, message):
    with pytest.raises(mt.InputError, match=message):
        mt.field_tree(values, graph)


def test_an_exported_diagram_rises_as_other_libraries_expect():
    a, b = (
        mt.field_tree(each).persistence() for each in np.random.default_rng(0).random((2, 9, 9))
    )
    dots = np.asarray(a)
    assert (dots[:, 0] < dots[:, 1]).all()
    forms = (a, b), (dots, b), (dots, np.asarray(b)), (a.dots, b), (a.dots, b.dots)
    assert len({mt.bottleneck(*pair) for pair in forms}) == 1
