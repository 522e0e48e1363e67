"""What a tree proves about the true data, given how wrong its own can be."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mergetree.certificates.cores import ClusterCertificates
from mergetree.certificates.drift import Drift, distance_drift, point_drift, point_error
from mergetree.errors import InputError
from mergetree.hierarchy.cuts import labels_at
from mergetree.hierarchy.tree import ClusterTree, require_tree
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.choices import positive
from mergetree.runtime.wording import counted
from mergetree.space.numbers import as_real

_REFUSALS = {
    "short": "A short tree may miss edges, so it proves nothing. Build the exact tree.",
    "linkage": "Average, complete and Ward linkage have no certificates, nor has a linkage matrix: "
    "their heights can move much further than the data do. Build the single-linkage tree.",
}


@dataclass(frozen=True, eq=False)
class CutCertificate:
    """The true cut lies between the labels ``finer`` and ``coarser``; certified if they agree."""

    certified: bool
    finer: Indices
    coarser: Indices


@dataclass(frozen=True, eq=False)
class Ranking:
    """Merges from the first to the last.

    Attributes
    ----------
    order
        The places of the given pairs, in the order that they merge.
    heights, low, high
        In that order, each merge's height and its interval.
    proved
        For each gap between neighbours in that order, whether it is proved. All merges before a
        proved gap come before all those after it.
    """

    order: Indices
    heights: Floats
    low: Floats
    high: Floats
    proved: Flags

    @property
    def unresolved(self) -> list[tuple[int, int]]:
        """The neighbours whose order is not proved, by their places among the given pairs."""
        return [(int(self.order[k]), int(self.order[k + 1])) for k in np.flatnonzero(~self.proved)]


@dataclass(frozen=True, eq=False)
class Certificate:
    """Statements that hold for every change of the data within the error.

    What is not certified may still be true. A scaling is held fixed, not estimated anew.

    Attributes
    ----------
    error
        The error in the units of margins: per point after scaling, unless it was per distance.

    Examples
    --------
    >>> import mergetree as mt
    >>> certificate = mt.certify(mt.cluster_tree([0, 1, 3, 7, 10]), error=0.1)
    >>> certificate.cut(3.5).certified, certificate.cut(3.9).certified
    (True, False)
    """

    tree: ClusterTree
    error: float
    drift: Drift

    def merge_height(self, i: ArrayLike, j: ArrayLike) -> tuple[Any, Any]:
        """Bound the true height at which rows i and j merge, as (low, high)."""
        low, high = self.interval(self.tree.merge_height(i, j))
        return (low, high) if np.ndim(low) else (float(low), float(high))

    def interval(self, heights: Any) -> tuple[Floats, Floats]:
        """Bound what these heights of the tree can be in truth."""
        low, high = self.drift.bracket(heights)
        return (low if self.tree.origin.kind == "field" else np.maximum(low, 0)), high

    def ordered(self, first: Any, second: Any) -> Any:
        """Say whether it is proved that the first pair of rows merges before the second does."""
        earlier, later = self._heights(first), self._heights(second)
        if np.ndim(earlier) and np.ndim(later) and earlier.shape != later.shape:
            raise InputError("Give as many first pairs as second ones.")
        proved = self._precedes(earlier, later)
        return proved if proved.ndim else bool(proved)

    def ranking(self, pairs: ArrayLike) -> Ranking:
        """Put the merges of many pairs of rows in order, and say which gaps are proved."""
        heights = np.ravel(self._heights(pairs if as_real(pairs).size else np.empty((0, 2), int)))
        order = np.argsort(self.tree.origin.sign * heights, kind="stable")
        heights = heights[order]
        proved = self._precedes(heights[:-1], heights[1:])
        return Ranking(order, heights, *self.interval(heights), proved)

    def cut(
        self, height: float | None = None, *, similarity: float | None = None
    ) -> CutCertificate:
        """Bracket the true cut at a height or a similarity between two cuts of this tree."""
        origin, nodes = self.tree.origin, self.tree.nodes
        level = origin.sign * self.tree.cut_height(height, similarity=similarity)
        low, high = map(float, self.drift.bracket(level))
        finer, coarser = labels_at(nodes, low), labels_at(nodes, high)
        if low < 0 and origin.is_single_linkage:
            finer = np.arange(nodes.n_points)  # Even equal rows may part, but none is noise.
        return CutCertificate(np.array_equal(finer, coarser), finer, coarser)

    def clusters(self, labels: ArrayLike) -> ClusterCertificates:
        """Find each labelled cluster's core members, and the largest error that they survive."""
        return ClusterCertificates(self.tree, self.drift, labels)

    def _heights(self, pairs: Any) -> Any:
        pairs = as_real(pairs)
        if np.shape(pairs)[-1:] != (2,):
            raise InputError(f"Expected pairs of rows, but these have shape {np.shape(pairs)}.")
        return self.tree.merge_height(*np.moveaxis(pairs, -1, 0))

    def _precedes(self, earlier: Any, later: Any) -> Flags:
        sign = self.tree.origin.sign
        return self.drift.room(sign * earlier, sign * later) > self.drift.delta


def certify(
    tree: ClusterTree,
    error: float | None = None,
    *,
    column_errors: Any = None,
    distance_error: float | None = None,
) -> Certificate:
    """Prove what holds of an exact tree, or a field's, although its data are somewhat wrong.

    Give exactly one kind of error. Each is a hard bound, not a standard deviation.

    Parameters
    ----------
    tree
        An exact single-linkage tree, with any ``min_samples``, or a field's.
    error
        How far each row may be from the truth, after scaling: in the tree's metric, as a
        Euclidean length under cosine, or as a number of wrong bits under Jaccard. For a field,
        how far each value may be.
    column_errors
        How far each column may be, in its own units: one number, one for each column, or a
        mapping from every column's name.
    distance_error
        How far each distance may be. This fits every metric.

    Returns
    -------
    Certificate
        Its methods say which merges, cuts and clusters survive the error.

    Examples
    --------
    >>> import mergetree as mt
    >>> tree = mt.cluster_tree([0, 1, 2, 3, 7, 20, 21, 22], min_samples=3)
    >>> first = mt.certify(tree, error=2.5).clusters(tree.cut(10))[0]
    >>> first.core.tolist(), round(first.margin, 9)
    ([0, 1, 2, 3], 2.75)
    """
    origin = require_tree(tree).origin
    if origin.kind in _REFUSALS:
        raise InputError(_REFUSALS[origin.kind])
    if origin.partial_rows:
        raise InputError(
            f"This tree has {counted(origin.partial_rows, 'row')} with values that were not "
            "measured, and no error bounds those. Build it from the complete rows."
        )
    if origin.transform and distance_error is None:
        raise InputError(
            f"After the transform {origin.transform}, an error in the values bounds no distance. "
            "Transform the data yourself, and give the error in the new units."
        )
    if sum(kind is not None for kind in (error, column_errors, distance_error)) != 1:
        raise InputError("Give exactly one of error, column_errors and distance_error.")
    if distance_error is not None:
        delta = positive("distance_error", distance_error, or_zero=True)
        return Certificate(tree, delta, distance_drift(origin, delta))
    if column_errors is not None:
        error = point_error(origin, column_errors)
    error = positive("error", error, or_zero=True)
    return Certificate(tree, error, point_drift(origin, error))
