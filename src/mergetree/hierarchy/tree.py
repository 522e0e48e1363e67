"""The cluster tree as a value, and the ways to get one."""

import os
from collections.abc import Iterable
from dataclasses import KW_ONLY, InitVar, dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mergetree.diagrams.diagram import Diagram
from mergetree.errors import InputError
from mergetree.hierarchy import archive
from mergetree.hierarchy.agglomeration.methods import LINKAGES, agglomerate
from mergetree.hierarchy.cuts import ground, height_for_count, height_for_similarity, labels_at
from mergetree.hierarchy.dots import mergegram_dots, persistence_dots
from mergetree.hierarchy.layout import Layout, lay_out, merge_heights
from mergetree.hierarchy.linkage import linkage_of, nodes_of_linkage
from mergetree.hierarchy.newick import newick_of
from mergetree.hierarchy.nodes import Nodes, checked_nodes, merge_edges
from mergetree.runtime.archives import TREE_ENTRY, read_archive, write_archive
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.choices import choose
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Metric, Space, make_space
from mergetree.space.numbers import as_real
from mergetree.space.origin import Origin, require_origin
from mergetree.space.weights import check_weights
from mergetree.spanning.exact import spanning_tree
from mergetree.spanning.tree import SpanningTree


@dataclass(frozen=True, eq=False, repr=False)
class ClusterTree:
    """A hierarchy of clusters, in which merges at one height are one multiway node.

    Attributes
    ----------
    nodes
        The arrays ``parent``, ``birth``, ``death`` and ``size``. The points come first, and
        children precede their parents. A field's heights are negated here, and nowhere else.
    origin
        The metric and options that it was built with.

    Examples
    --------
    >>> import mergetree as mt
    >>> tree = mt.cluster_tree([0, 1, 3, 7, 10])
    >>> tree.cut(height=2).tolist(), tree.merge_height(0, 4)
    ([0, 0, 0, 1, 2], 4.0)
    """

    nodes: Nodes
    origin: Origin
    _: KW_ONLY
    _is_sound: InitVar[bool] = False

    def __post_init__(self, _is_sound: bool) -> None:
        if _is_sound:  # Only what was just checked, or built from a checked forest.
            return
        if not isinstance(self.nodes, Nodes):
            raise InputError(
                "A ClusterTree takes another tree's nodes. Build one with cluster_tree."
            )
        parent, birth, *_, n_points = self.nodes
        vars(self)["nodes"] = checked_nodes(as_real(parent), as_real(birth), n_points)
        require_origin(self.origin)

    def __repr__(self) -> str:
        merges = len(self.nodes.parent) - self.n_points
        return f"ClusterTree({self.n_points} points, {merges} merges, {self.origin.metric})"

    @classmethod
    def from_linkage(cls, Z: ArrayLike) -> "ClusterTree":
        """Read SciPy's linkage matrix, of any method whose heights never go down.

        Examples
        --------
        >>> import mergetree as mt
        >>> mt.ClusterTree.from_linkage([[0, 1, 1.0, 2], [2, 3, 2.5, 3]]).merge_height(0, 2)
        2.5
        """
        return cls(nodes_of_linkage(Z), Origin("linkage", "precomputed"))

    @property
    def n_points(self) -> int:
        """The number of rows."""
        return self.nodes.n_points

    @cached_property
    def layout(self) -> Layout:
        """The points in dendrogram order."""
        return lay_out(self.nodes)

    def cut(
        self,
        height: float | None = None,
        *,
        n_clusters: int | None = None,
        similarity: float | None = None,
    ) -> Indices:
        """Label the rows 0, 1, ... by descending size of their cluster; -1 is noise.

        Parameters
        ----------
        height
            Keep the merges up to and including this distance. A row whose core distance is
            larger is noise. In a field's tree, keep the cells of at least this value.
        n_clusters
            Cut at the lowest height that leaves at most this many components, where each noise
            row counts as one. Warns if tied merges leave fewer.
        similarity
            Keep the links of at least this similarity, where the distance is 1 - similarity.

        Examples
        --------
        >>> import mergetree as mt
        >>> mt.cluster_tree([0, 1, 3, 7, 10]).cut(n_clusters=2).tolist()
        [0, 0, 0, 1, 1]
        """
        level = self.cut_height(height, n_clusters=n_clusters, similarity=similarity)
        return labels_at(self.nodes, self.origin.sign * level)

    def cut_height(
        self,
        height: float | None = None,
        *,
        n_clusters: int | None = None,
        similarity: float | None = None,
    ) -> float:
        """Return the height at which ``cut`` cuts, given the same arguments."""
        if sum(option is not None for option in (height, n_clusters, similarity)) != 1:
            raise InputError("Give exactly one of height, n_clusters and similarity.")
        if n_clusters is not None:
            return float(self._public(height_for_count(self.nodes, n_clusters, self._is_field)))
        if similarity is not None:
            return height_for_similarity(similarity, self.origin.metric)
        least, kind = (-np.inf, "a value") if self._is_field else (0, "a distance of 0 or more")
        if not isinstance(height, Real) or not height >= least:
            raise InputError(f"height must be {kind}, not {height!r}.")
        return float(height)

    def merge_height(self, i: ArrayLike, j: ArrayLike) -> Any:
        """Find the height at which rows i and j are first in one cluster.

        Takes row numbers or arrays of them, which broadcast, and returns a float or an array.
        A row meets itself at its core distance, and another tree of a forest at inf.

        Examples
        --------
        >>> import mergetree as mt
        >>> mt.cluster_tree([0, 1, 3, 7, 10]).merge_height(0, [1, 2, 4]).tolist()
        [1.0, 2.0, 4.0]
        """
        first, second = self._rows(i), self._rows(j)
        try:
            first, second = np.broadcast_arrays(first, second)
        except ValueError as error:
            shapes = f"{first.shape} and {second.shape}"
            raise InputError(f"Row numbers of shapes {shapes} do not pair up.") from error
        heights = merge_heights(self.nodes, self.layout, first.ravel(), second.ravel())
        heights = self._public(heights)
        return heights.reshape(first.shape) if first.ndim else float(heights[0])

    def mergegram(self, units: str | None = None) -> Diagram:
        """Give each cluster's birth and death.

        The units are ``"radius"`` (half the distance) unless ``"distance"`` is asked for. A
        field's are ``"value"``.
        """
        return self._diagram(mergegram_dots(self.nodes), units)

    def persistence(self, units: str | None = None) -> Diagram:
        """Give the 0-dimensional persistence diagram: at a merge, the elder cluster lives on."""
        return self._diagram(persistence_dots(self.nodes), units)

    def to_linkage(self) -> Floats:
        """Write SciPy's linkage matrix. A forest's trees join at inf; core distances are lost.

        Here and in Newick text, a field's heights are depths below its highest value.
        """
        return linkage_of(self.layout, ground(self.nodes, self._is_field))

    def to_newick(self, names: Iterable[object] | None = None, *, support: Any = None) -> str:
        """Write Newick text, a line for each tree of a forest.

        A branch is as long as the difference of its ends' heights. So the path between two tips
        is twice their merge height. Names default to row numbers.
        ``support``, a number for each node, labels the branches.
        """
        base, values = ground(self.nodes, self._is_field), self.node_values("support", support)
        return newick_of(self.nodes, self.layout, base, names, values)

    def node_values(self, what: str, values: Any) -> Floats | None:
        """Check that there is one number for each node, if any were given."""
        if values is None:
            return None
        if (numbers := as_real(values)).shape != self.nodes.size.shape:
            raise InputError(f"{what} must be {len(self.nodes.size):,} numbers, one for each node.")
        return numbers.astype(float)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save the tree and its origin for ``mergetree.load``."""
        header, arrays = archive.packed(self.nodes, self.origin)
        write_archive(path, TREE_ENTRY, {"version": archive.VERSION} | header, arrays)

    def renumbered(self, rows: ArrayLike) -> "ClusterTree":
        """Make the same tree with point i as row ``rows[i]``, for a permutation of the rows."""
        rows = self._rows(rows)
        if not np.array_equal(np.sort(rows, axis=None), np.arange(self.n_points)) or rows.ndim != 1:
            raise InputError(f"A renumbering needs each of 0 to {self.n_points - 1} once.")
        (edges, heights), births = self.path(), self.nodes.birth[rows.argsort()]
        return ClusterTree(merge_edges(rows[edges], heights, births), self.origin)

    def path(self) -> tuple[Indices, Floats]:
        """Pair the neighbours in the dendrogram, by ascending height: a forest of this tree."""
        gaps = self.layout.gaps
        order = gaps.argsort()[: np.isfinite(gaps).sum()]
        return self.layout.order[np.column_stack([order, order + 1])], gaps[order]

    @property
    def _is_field(self) -> bool:
        return self.origin.kind == "field"

    def _public(self, heights: Any) -> Any:
        return 0.0 - heights if self._is_field else heights

    def _diagram(self, dots: Floats, units: str | None) -> Diagram:
        known = ("value",) if self._is_field else ("radius", "distance")
        units = choose("units", units or known[0], known)
        return Diagram(dots / 2 if units == "radius" else self._public(dots), units)

    def members(self, node: int) -> Indices:
        """List the rows under a node, in dendrogram order."""
        if not isinstance(node, Integral) or not 0 <= node < len(self.nodes.size):
            raise InputError(f"There is no node {node}: nodes are 0 to {len(self.nodes.size) - 1}.")
        return self.layout.order[self.layout.start[node] :][: self.nodes.size[node]]

    def _rows(self, given: ArrayLike) -> Indices:
        rows = np.asarray(given)
        if rows.size and rows.dtype.kind not in "iu":
            raise InputError(f"Row numbers must be integers, not {rows.dtype}.")
        outside = rows[(rows < 0) | (rows >= self.n_points)]
        if outside.size:
            raise InputError(f"There is no row {outside[0]}: rows are 0 to {self.n_points - 1}.")
        return rows.astype(np.intp, copy=False)


def require_tree(tree: object) -> ClusterTree:
    """Refuse anything but a cluster tree."""
    if not isinstance(tree, ClusterTree):
        raise InputError(
            f"Expected a ClusterTree, not {type(tree).__name__}. Build one with cluster_tree."
        )
    return tree


def cluster_tree(
    X: Any,
    metric: Metric = "euclidean",
    min_samples: int = 1,
    scale: str | None = None,
    n_jobs: int | None = None,
    *,
    linkage: str = "single",
    sample_weight: Any = None,
    box: Any = None,
    device: Any = None,
) -> ClusterTree:
    """Build the hierarchy of ``X``: data with the options of ``spanning_tree``, or its result.

    Parameters
    ----------
    X, metric, min_samples, scale, n_jobs, box, device
        As in ``spanning_tree``. ``X`` may also be a ``SpanningTree``.
    linkage
        How far apart two clusters are. ``"single"`` takes their nearest rows, and is the fast tree
        with certificates. ``"average"`` takes the mean over their pairs, ``"complete"`` the
        furthest pair, and ``"ward"`` the rise in the sum of squares. Those three give SciPy's
        heights. Ties are settled by the rows' values, and not by their order. Ward's linkage, and
        the average under cosine or correlation, need memory only for dense rows themselves. All
        else holds the distances of all pairs.
    sample_weight
        For those three linkages, how often each row counts. It must be above 0.

    Returns
    -------
    ClusterTree
        The hierarchy, to cut, draw, compare or certify.

    References
    ----------
    Gower and Ross (1969), Applied Statistics 18, 54-64, for single linkage from the spanning tree.
    Ward (1963), J. Am. Stat. Assoc. 58, 236-244.

    Examples
    --------
    >>> import mergetree as mt
    >>> mt.cluster_tree([0, 1, 2]).mergegram().dots.tolist()
    [[0.0, 0.5], [0.0, 0.5], [0.0, 0.5], [0.5, inf]]
    """
    if (linkage := choose("linkage", linkage, ("single", *LINKAGES))) != "single":
        if isinstance(X, SpanningTree) or min_samples != 1:
            raise InputError(f"The linkage {linkage} needs the rows, and takes no min_samples.")
        with Pool(n_jobs, serial=callable(metric), device=device) as pool:
            space = make_space(X, metric, scale, pool, box)
            weights = None if sample_weight is None else check_weights(sample_weight, len(space))
            if weights is not None and not weights.all():
                raise InputError("A row of weight 0 has no place in the tree. Leave it out.")
            return linkage_tree(space, linkage, pool, weights)
    if sample_weight is not None:
        raise InputError("sample_weight applies to the linkages ward, average and complete.")
    if not isinstance(X, SpanningTree):
        X = spanning_tree(X, metric, min_samples, scale, n_jobs, box=box, device=device)
    elif (metric, min_samples, scale) != ("euclidean", 1, None) or box is not None:
        raise InputError(
            "A spanning tree has its metric, min_samples, scale and box built in. "
            "Give them to spanning_tree instead."
        )
    return ClusterTree(merge_edges(X.edges, X.weights, X.core_distances), X.origin, _is_sound=True)


def linkage_tree(
    space: Space, method: str, pool: Pool, weights: Floats | None = None
) -> ClusterTree:
    """Build the tree of Ward, average or complete linkage."""
    origin = replace(space.origin, kind="linkage", is_weighted=weights is not None)
    return ClusterTree(agglomerate(space, method, weights, pool), origin, _is_sound=True)


def load_tree(path: str | os.PathLike[str]) -> ClusterTree:
    """Read a tree that ``ClusterTree.save`` wrote."""
    saved = read_archive(path, TREE_ENTRY, archive.VERSION, "a saved tree", archive.unpacked)
    return ClusterTree(*saved, _is_sound=True)


def tree_of(hierarchy: SpanningTree | ClusterTree) -> ClusterTree:
    """Give the hierarchy of a spanning tree, or one that is built already."""
    return hierarchy if isinstance(hierarchy, ClusterTree) else cluster_tree(hierarchy)


def with_origin(tree: ClusterTree, **changes: Any) -> ClusterTree:
    """Change what a tree says of its making. Its nodes need no second check."""
    return ClusterTree(tree.nodes, replace(tree.origin, **changes), _is_sound=True)
