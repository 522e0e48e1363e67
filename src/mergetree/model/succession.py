"""Which new cluster continues which old one, from the rows that both have labelled."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from mergetree.hierarchy.cuts import NOISE
from mergetree.methods.partition import Partition
from mergetree.placing.placer import Placement, Placer
from mergetree.runtime.arrays import Flags, Floats, Indices

Kind = Literal["same", "new", "split", "merged", "gone"]
_PRESENT = 1 / 5
"""An old cluster is gone if it gets less than this part of its old share of the rows."""
_SHARED = 1 / 3
"""A cluster continues another only if they share this part of the smaller one's rows."""
_UNKNOWN, _SCARCE, _FEWEST_EXPECTED = 1 / 3, 1 / 4, 5
"""A cluster is new if this share of its rows fits no old one, where of other rows 2% do. It is also
new if it has only this part of the stand-ins that its size leads one to expect."""
_PART = 1 / 4
"""A cluster is made from those old ones that give it this share of its rows, or of theirs."""


class Traces(NamedTuple):
    """What an earlier fit says of the present rows."""

    labels: Indices
    """The old cluster in which each is placed, or -1."""
    is_stand_in: Flags
    """Whether it is the nearest to an old row, and so shows where that row would go now."""
    old_shares: Floats


def traces_of(placer: Placer, placed: Placement) -> Traces:
    """Let each old row choose its stand-in among the rows whose nearest it is."""
    order = np.argsort(placed.near.distances[:, 0], kind="stable")
    order = order[placed.labels[order] != NOISE]
    is_stand_in = np.zeros(len(placed.labels), np.bool_)
    is_stand_in[order[np.unique(placed.near.rows[order, 0], return_index=True)[1]]] = True
    return Traces(
        placed.labels, is_stand_in, np.bincount(placer.labels + 1)[1:] / len(placer.labels)
    )


class Succession(NamedTuple):
    """What became of the old clusters."""

    ancestors: Indices
    """For each new cluster, the old one that it continues, or -1."""
    kinds: list[Kind]
    sources: list[list[int]]
    """For each new cluster, the old ones that it is made from."""
    successors: dict[int, list[int]]
    """For each old cluster that none continues, where its rows are now. Empty if it is gone."""


def steadied(found: Partition, traces: Traces) -> Partition:
    """Keep an old cluster whole where the evidence for a split is weak, or it would come and go."""
    if found.selection is None or found.n_clusters < 2:
        return found
    ancestors, kinds, *_ = succession(traces, found.labels)
    selection = found.selection.without_weak((ancestors == NOISE) & np.equal(kinds, "split"))
    return replace(found, labels=selection.labels, selection=selection)


def succession(traces: Traces, new: Indices) -> Succession:
    """Match the clusters one to one, so that as many old rows as possible stay in theirs."""
    old, is_stand_in, old_shares = traces
    shape = len(old_shares) + 1, int(new.max()) + 2
    placed = csr_array((np.ones(len(new)), (old + 1, new + 1)), shape)
    is_present = placed.sum(axis=1)[1:] >= _PRESENT * old_shares * len(new)
    table = csr_array((is_stand_in * 1.0, (old + 1, new + 1)), shape)[1:, 1:].tocoo()
    table.eliminate_zeros()
    old_sizes, sizes, counts = table.sum(axis=1), table.sum(axis=0), placed.sum(axis=0)[1:]
    expected = counts * is_stand_in.mean()
    is_unknown = (np.append(1, ~is_present) @ placed)[1:] >= _UNKNOWN * counts
    is_unknown |= (sizes < _SCARCE * expected) & (expected >= _FEWEST_EXPECTED)
    rows, columns, shared = (each[is_present[table.row]] for each in (*table.coords, table.data))
    of_old, of_new = shared / old_sizes[rows], shared / sizes[columns]
    # A new topic's rows go to whichever old cluster is nearest, and must not take its number.
    may_continue = np.where(
        is_unknown[columns], of_old > 2 / 3, np.maximum(of_old, of_new) >= _SHARED
    )
    ancestors = _matched(
        rows[may_continue], columns[may_continue], shared[may_continue], table.shape
    )

    sources: list[list[int]] = [[] for _ in sizes]
    successors: list[list[int]] = [[] for _ in old_sizes]
    for k in np.argsort(-shared, kind="stable"):
        if max(of_old[k], of_new[k]) >= _PART or (of_old[k] > 0.1 and rows[k] not in ancestors):
            sources[columns[k]].append(int(rows[k]))
            successors[rows[k]].append(int(columns[k]))
    ended = {k: successors[k] for k in np.setdiff1d(np.arange(len(old_sizes)), ancestors).tolist()}
    is_split_off = (ancestors == NOISE) & ~is_unknown

    def kind(label: int) -> Kind:
        if ancestors[label] == NOISE:
            return "split" if is_split_off[label] else "new"
        if any(ended.get(source, [NOISE])[0] == label for source in sources[label]):
            return "merged"
        return "split" if is_split_off[successors[ancestors[label]]].any() else "same"

    return Succession(ancestors, [kind(k) for k in range(len(sizes))], sources, ended)


def _matched(rows: Indices, columns: Indices, gains: Floats, shape: tuple[int, int]) -> Indices:
    """Give each column its row in the matching of the greatest gain, or -1."""
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching  # Slow to import.

    n_rows, n_columns = shape
    own = np.arange(n_columns)  # Each column has a spare row, so that a full matching exists.
    places = np.append(rows, n_rows + own), np.append(columns, own)
    graph = csr_array((np.append(gains, 0 * own) + 1, places), (n_rows + n_columns, n_columns))
    chosen = min_weight_full_bipartite_matching(graph.T.tocsr(), maximize=True)[1]
    return np.where(chosen < n_rows, chosen, NOISE)
