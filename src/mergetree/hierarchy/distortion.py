"""How far two hierarchies of the same points disagree."""

from typing import NamedTuple

from mergetree.diagrams.diagram import differences
from mergetree.errors import InputError
from mergetree.hierarchy.layout import merge_heights
from mergetree.hierarchy.tree import ClusterTree, require_tree


class Distortion(NamedTuple):
    """The largest difference of two trees' merge heights, and two rows that attain it."""

    value: float
    pair: tuple[int, int]


def merge_distortion(tree_a: ClusterTree, tree_b: ClusterTree) -> Distortion:
    """Find the pair of rows whose merge height differs most, a row with itself included.

    Parameters
    ----------
    tree_a, tree_b
        Two trees of the same rows, in the same order and units.

    Returns
    -------
    Distortion
        The greatest difference ``value``, and the ``pair`` of rows that has it.

    Examples
    --------
    >>> import mergetree as mt
    >>> mt.merge_distortion(mt.cluster_tree([0, 1, 3, 7, 10]), mt.cluster_tree([0, 1, 4, 6, 10]))
    Distortion(value=2.0, pair=(2, 3))
    """
    n = require_tree(tree_a).n_points
    if require_tree(tree_b).n_points != n:
        raise InputError(
            f"Merge distortion needs the same points, but the trees have {n:,} and "
            f"{tree_b.n_points:,}. Compare their mergegrams instead."
        )
    if tree_a.origin.sign != tree_b.origin.sign:
        raise InputError("A field's tree and a tree of distances have different units.")
    moved = differences(tree_a.nodes.birth[:n], tree_b.nodes.birth[:n])
    row = int(moved.argmax())
    worst = Distortion(float(moved[row]), (row, row))
    if n < 2:
        return worst
    # Neighbours in a dendrogram form a minimum spanning tree of its merge heights, and the
    # largest difference is attained on an edge of one of the two.
    for ours, theirs in ((tree_a, tree_b), (tree_b, tree_a)):
        order = ours.layout.order
        heights = merge_heights(theirs.nodes, theirs.layout, order[:-1], order[1:])
        moved = differences(ours.layout.gaps, heights)
        gap = int(moved.argmax())
        if moved[gap] > worst.value:
            low, high = sorted(order[gap : gap + 2].tolist())
            worst = Distortion(float(moved[gap]), (low, high))
    return worst
