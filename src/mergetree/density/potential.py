"""Clusters by potential: each row follows its nearest row of higher potential."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from mergetree.errors import InputError
from mergetree.hierarchy.cuts import number_groups
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.choices import positive
from mergetree.runtime.threads import Pool
from mergetree.space.numbers import read_numbers
from mergetree.spanning.tiles.tiler import chop

_LINK_REACH = 3
_SUM_REACH = 10  # Bandwidths. A term from further away is below 2e-22, and a sum is at least 1.
_BLOCK, _TILE = 128, 2048


@dataclass(frozen=True, eq=False)
class PotentialClusters:
    """Each row's label and potential, and each cluster's centre as a row number."""

    labels: Indices
    centres: Indices
    potentials: Floats


def potential_clusters(X: Any, bandwidth: float, n_jobs: int | None = None) -> PotentialClusters:
    """Link each row to its nearest row of higher potential within three bandwidths.

    A row's potential is the sum of exp(-d² / 2h²) over all rows. Rows with no link are the
    centres. There is no certificate; ``density_tree`` tests its modes. The sums are exact, so
    the time can grow with the square of the rows, which that of ``density_tree`` does not.

    Parameters
    ----------
    X
        Dense rows, under Euclidean distance.
    bandwidth
        h, in the columns' units.
    n_jobs
        The number of threads.

    Returns
    -------
    PotentialClusters
        The ``labels``, the rows that are ``centres``, and all ``potentials``.

    Examples
    --------
    >>> import mergetree as mt
    >>> found = mt.potential_clusters([0, 1, 2, 10, 11, 12], bandwidth=1)
    >>> found.labels.tolist(), found.centres.tolist()
    ([0, 0, 0, 1, 1, 1], [1, 4])
    """
    h, rows = positive("bandwidth", bandwidth), read_numbers(X, may_shift=True).values
    if max(np.abs(rows).max(), h, 1 / h) > 1e140:
        raise InputError("Squared distances at this scale overflow. Rescale the data first.")
    points, first, copy_of, copies = np.unique(
        rows, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    tiles = _Tiles(points)
    potential, link = np.zeros(len(points)), np.arange(len(points))

    def add_up(block: Indices) -> None:
        for others, squares in tiles.near(block, _SUM_REACH * h):
            terms = np.exp((squares / (-2 * h * h)).clip(-100))
            potential[block] += np.einsum("ij,j->i", terms, copies[others].astype(float))

    def climb(block: Indices) -> None:
        least = np.full(len(block), np.nextafter((_LINK_REACH * h) ** 2, np.inf))
        for others, squares in tiles.near(block, _LINK_REACH * h):
            squares[rank[others] >= rank[block, None]] = np.inf
            nearest, reached = squares.argmin(axis=1), squares.min(axis=1)
            link[block] = np.where(reached < least, others[nearest], link[block])
            least = np.minimum(least, reached)

    with Pool(n_jobs) as pool:
        pool.map(add_up, tiles.blocks, "Adding potentials")
        rank = np.argsort(-potential, kind="stable").argsort()
        pool.map(climb, tiles.blocks, "Linking")
    while (link != link[link]).any():
        link = link[link]
    labels = number_groups(link[copy_of])
    centres = np.empty(labels.max() + 1, np.intp)
    centres[labels] = first[link[copy_of]]
    return PotentialClusters(labels, centres, potential[copy_of])


class _Tiles:
    def __init__(self, points: Floats) -> None:
        self.points, self.blocks = points, chop(KDTree(points).indices, _BLOCK)
        self.low = np.array([points[block].min(axis=0) for block in self.blocks])
        self.high = np.array([points[block].max(axis=0) for block in self.blocks])

    def near(self, block: Indices, reach: float) -> Iterator[tuple[Indices, Floats]]:
        """Yield, in ascending order, all points that may be within reach, and squared distances."""
        ours = self.points[block]
        gaps = np.maximum(self.low - ours.max(axis=0), ours.min(axis=0) - self.high).clip(0)
        close = np.flatnonzero(np.linalg.norm(gaps, axis=1) <= reach * (1 + 1e-9))
        for others in chop(np.sort(np.concatenate([self.blocks[b] for b in close])), _TILE):
            yield others, cdist(ours, self.points[others], "sqeuclidean")
