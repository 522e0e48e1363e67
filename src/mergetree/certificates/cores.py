"""Which members of a cluster stay together, and apart from all other rows.

Let K be a node inside the node C. If C dies more than twice the drift after K is born, then the
moved tree, cut just above where K can be born, has a cluster that holds K and nothing outside C.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mergetree.certificates.drift import Drift
from mergetree.errors import InputError
from mergetree.hierarchy.tree import ClusterTree
from mergetree.runtime.arrays import Array, Indices

_BULK = 0.95
_NONE = -1


@dataclass(frozen=True, eq=False)
class ClusterCertificate:
    """The rows of ``core`` stay in one cluster, which no row with another label joins.

    Attributes
    ----------
    label, size
        The cluster's label, and how many rows have it.
    core
        The largest such set at the certificate's error. It may be empty.
    margin
        The core survives every error below this. With no core, some rows would survive that.
    bulk, bulk_margin
        The same for 95% of the cluster's own node in the tree, whatever the certificate's error.
    """

    label: int
    size: int
    core: Indices
    margin: float
    bulk: Indices
    bulk_margin: float

    @property
    def certified(self) -> bool:
        """Whether the core is most of the cluster. A few close rows stay together in any set."""
        return self.share > 1 / 2

    @property
    def share(self) -> float:
        """The share of the cluster's rows that are in the core."""
        return len(self.core) / max(self.size, 1)


class ClusterCertificates(Sequence[ClusterCertificate]):
    """A certificate for each label from 0 up, in order. Noise gets none."""

    def __init__(self, tree: ClusterTree, drift: Drift, labels: Any) -> None:
        nodes, self._tree = tree.nodes, tree
        self._labels, group, self._sizes = _groups(labels, tree.n_points)
        count, start, size, birth = len(self), tree.layout.start, nodes.size, nodes.birth
        in_order = group[tree.layout.order]
        run = np.cumsum(np.diff(in_order, prepend=0) != 0, dtype=np.int32)
        pure = np.flatnonzero((run[start] == run[start + size - 1]) & (in_order[start] >= 0))
        owner = in_order[start[pure]]
        whole = _least(count, pure, owner, -size, birth)
        offset = start[pure] - start[whole][owner]
        is_inside = (offset >= 0) & (offset < size[whole][owner])
        # That one row of many stays with itself would say nothing.
        is_inside &= (size[pure] > 1) | (self._sizes[owner] == 1)
        inside, owner = pure[is_inside], owner[is_inside]
        death = nodes.death[whole]
        holds = drift.room(birth[inside], death[owner]) > drift.delta
        is_bulk = size[inside] >= _BULK * size[whole][owner]
        certified = _least(count, inside[holds], owner[holds], -size, birth)
        self._bulk = _least(count, inside[is_bulk], owner[is_bulk], size)
        earliest = np.full(count, np.inf)
        np.minimum.at(earliest, owner, birth[inside])
        # A lone row in single linkage is born at 0 whatever the error, so only its death moves.
        is_lone = (self._sizes == 1) & tree.origin.is_single_linkage
        factor = np.where(is_lone, 2, 1)
        room = factor * drift.room(np.where(certified == _NONE, earliest, birth[certified]), death)
        self._certified = np.where(is_lone & (room > drift.delta), whole, certified)
        self._margins = drift.error_for(room)
        bulk_birth = np.where(self._bulk == _NONE, np.inf, birth[self._bulk])
        self._bulk_margins = drift.error_for(factor * drift.room(bulk_birth, death))

    def __len__(self) -> int:
        return len(self._labels)

    def __getitem__(self, k: Any) -> Any:
        if isinstance(k, slice):
            return [self[index] for index in range(len(self))[k]]
        return ClusterCertificate(
            label=int(self._labels[k]),
            size=int(self._sizes[k]),
            core=self._rows(self._certified[k]),
            margin=float(self._margins[k]),
            bulk=self._rows(self._bulk[k]),
            bulk_margin=float(self._bulk_margins[k]),
        )

    def __repr__(self) -> str:
        held = np.where(self._certified == _NONE, 0, self._tree.nodes.size[self._certified])
        return f"ClusterCertificates({(2 * held > self._sizes).sum()} of {len(self)} certified)"

    def _rows(self, node: int) -> Indices:
        return np.empty(0, np.intp) if node == _NONE else np.sort(self._tree.members(node))


def _groups(labels: Any, n: int) -> tuple[Indices, Indices, Indices]:
    """Return the labels in use, each row's place among them (negative for noise), and sizes."""
    given = np.asarray(labels).ravel()
    if len(given) != n or given.dtype.kind not in "iu":
        raise InputError(f"labels must be {n:,} integers, one for each row, with -1 for noise.")
    used, sizes = np.unique(given[given >= 0], return_counts=True)
    return used, np.where(given >= 0, np.searchsorted(used, given), _NONE), sizes


def _least(count: int, nodes: Indices, group: Indices, *keys: Array) -> Indices:
    """Pick from each group the node with the least keys, then with the lowest number."""
    for key in keys:
        values = key[nodes]
        least = np.full(count, values.max(initial=0))
        np.minimum.at(least, group, values)
        is_least = values == least[group]
        nodes, group = nodes[is_least], group[is_least]
    chosen = np.full(count, _NONE)
    groups, first = np.unique(group, return_index=True)
    chosen[groups] = nodes[first]
    return chosen
