import io
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist, pdist

import mergetree as mt
from mergetree.maps import flat as maps
from mergetree.plot.networks import tree_layout
from tests.strategies import clouds, matrices, with_min_samples

LINE = [0, 1, 2, 10, 12]


@pytest.fixture
def ax():
    return Figure().subplots()


def parts(ax):
    return {each.get_gid(): each for each in ax.collections if each.get_gid()}


def svg(ax):
    text = io.StringIO()
    ax.figure.savefig(text, format="svg")
    return text.getvalue()


def test_a_dendrogram_has_multiway_merges_colours_and_a_band(ax):
    tree = mt.cluster_tree(LINE)
    mt.plot.dendrogram(
        tree, tree.cut(5), certificate=mt.certify(tree, 0.25), names=list("abcde"), ax=ax
    )
    first = parts(ax)["cluster-0"]
    assert sorted(line[1, 1] for line in first.get_segments()) == [1, 1, 1, 8]
    assert to_hex(first.get_color()[0]).upper() == mt.plot.cluster_color(0)
    assert [label.get_text() for label in ax.get_xticklabels()] == list("abcde")
    (band,) = (each for each in ax.collections if type(each).__name__ == "PolyCollection")
    assert np.unique(band.get_paths()[0].vertices[:, 1]) == pytest.approx([7.5, 8.5])


@pytest.mark.parametrize("is_chain", [False, True])
def test_many_points_are_condensed_but_no_cluster_is_lost(ax, is_chain):
    X = np.arange(50_000).cumsum() if is_chain else np.random.default_rng(0).random(50_000)
    tree = mt.cluster_tree(np.append(X, [-1e10, -1e10 + 1]))
    mt.plot.dendrogram(tree, tree.cut(n_clusters=2), ax=ax)
    assert 2 < sum(len(each.get_segments()) for each in parts(ax).values()) < 130
    assert "cluster-1" in parts(ax)


def test_equal_dots_show_their_number_and_a_matching_its_witness(ax):
    mt.plot.mergegram(mt.cluster_tree([0, 1, 2]), mt.cluster_tree([0, 1, 2.5]), ax=ax)
    assert {"\N{MULTIPLICATION SIGN}3", "\N{MULTIPLICATION SIGN}2"} <= {
        text.get_text() for text in ax.texts
    }
    (witness,) = ax.collections[-1].get_segments()
    assert np.abs(np.diff(witness, axis=0)).max() >= 0.25


def test_cut_edges_are_dotted(ax):
    span = mt.spanning_tree(LINE)
    mt.plot.spanning_tree(span, np.column_stack([LINE, [0] * 5]), [0, 0, 0, 1, 1], ax=ax)
    (dotted,) = (line for line in ax.lines if line.get_linestyle() == ":")
    assert sorted(dotted.get_xdata()[:2]) == [2, 10]


@given(clouds(rows=(1, 20)))
def test_a_layout_has_true_lengths_and_no_crossings(X):
    span = mt.spanning_tree(X)
    lines = (tree_layout(span) @ [1, 1j])[span.edges]
    np.testing.assert_allclose(np.abs(lines[:, 0] - lines[:, 1]), span.weights, atol=1e-12)

    def straddles(line, other):
        return np.prod(((other - line[0]) * np.conj(line[1] - line[0])).imag) < -1e-12

    assert not any(straddles(a, b) and straddles(b, a) for a, b in combinations(lines, 2))


@settings(max_examples=12)
@given(with_min_samples(matrices(rows=(1, 12)), most=3))
def test_any_forest_can_be_drawn(case):
    span = mt.spanning_tree(case[0], "precomputed", case[1])
    tree, axes = mt.cluster_tree(span), Figure().subplots(3)
    mt.plot.dendrogram(tree, tree.cut(1), ax=axes[0])
    mt.plot.mergegram(
        tree, labels=tree.cut(1), certificate=mt.certify(tree, distance_error=1), ax=axes[1]
    )
    mt.plot.spanning_tree(span, labels=tree.cut(1), ax=axes[2])
    assert all(np.isfinite(each.get_ylim()).all() for each in axes)


def test_names_are_not_read_as_mathematics(ax):
    mt.plot.dendrogram(mt.cluster_tree([0, 1]), names=["$x^$", "a\x1bb"], ax=ax)
    assert "$x^$" in svg(ax).replace("\\", "")


@pytest.mark.parametrize("d", [1, 2])
def test_the_density_marks_its_modes(ax, d):
    X = np.random.default_rng(0).normal(size=(400, d)) + np.tile([[0], [8]], (200, 1))
    fit = mt.density_tree(X)
    mt.plot.density(fit, ax=ax)
    assert parts(ax)["cluster-0"].get_offsets()[0, 0] in [
        mode.location[0] for mode in fit.modes[:2]
    ]


def test_the_curves():
    X, axes = np.random.default_rng(0).random((200, 2)), Figure().subplots(2)
    mt.plot.edge_lengths(mt.tendency(X, n_references=19), ax=axes[0])
    mt.plot.percolation(mt.percolation(X), ax=axes[1])
    assert axes[0].lines[0].get_xdata() == pytest.approx(mt.spanning_tree(X).weights)
    assert axes[1].lines[-1].get_xdata()[0] == mt.percolation(X).threshold


@pytest.mark.parametrize("columns", [2, 60])
def test_a_flat_cloud_is_mapped_truly(columns):
    random = np.random.default_rng(0)
    X = random.normal(size=(30, 2)) @ random.normal(size=(2, columns))
    assert mt.pca_map(X).explained.sum() == pytest.approx(1)
    for flat in (mt.pca_map(X), mt.sammon_map(X)):
        np.testing.assert_allclose(pdist(flat), pdist(X), atol=1e-5)


@pytest.mark.parametrize("has_landmarks", [False, True])
def test_sammons_stress_is_its_own_and_below_classical_scalings(monkeypatch, has_landmarks):
    if has_landmarks:
        monkeypatch.setattr(maps, "_ALL_ROWS", 299)
        monkeypatch.setattr(maps, "_LANDMARKS", 80)
    X = np.random.default_rng(0).normal(size=(300, 5))
    D = pdist(X)

    def stress(flat):
        return ((D - pdist(flat)) ** 2 / D).sum() / D.sum()

    found = mt.sammon_map(X)
    assert found.stress == pytest.approx(stress(found), rel=0.01)
    assert found.stress < 0.7 * stress(mt.pca_map(X))
    assert mt.sammon_map(cdist(X[:9], X[:9]), metric="precomputed").stress < 0.1


def test_real_numbers_colour_by_a_scale():
    X, ax = np.random.default_rng(0).normal(size=(40, 2)), Figure().subplots()
    mt.plot.spanning_tree(mt.spanning_tree(X), X, color_by=X[:, 0], ax=ax)
    assert len(np.unique(ax.collections[0].get_facecolors(), axis=0)) > 25


def test_all_names_are_shown_and_told_apart(ax):
    names = [f"{'Staphylococcus aureus ' * 2}{k}{' from a long way off' * 2}" for k in range(200)]
    mt.plot.dendrogram(mt.cluster_tree(np.arange(200) ** 2), names=names, ax=ax)
    assert len({label.get_text() for label in ax.get_xticklabels()}) == 200


def test_labels_held_as_floats_keep_their_colours(ax):
    mt.plot.dendrogram(mt.cluster_tree(LINE), [1.0, 1.0, np.nan, 0.0, 0.0], ax=ax)
    assert len(parts(ax)["cluster-0"].get_segments()) == 3


def test_the_largest_clusters_are_drawn_though_loose_rows_join_them(ax):
    X = np.random.default_rng(0).random((5000, 2))
    labels = (tree := mt.cluster_tree(X)).cut(0.009)
    mt.plot.dendrogram(tree, labels, ax=ax)
    assert {f"cluster-{label}" for label in range(10)} <= parts(ax).keys()


def test_clusters_differ_in_colour():
    assert len(set(map(mt.plot.cluster_color, range(-1, 256)))) == 257
