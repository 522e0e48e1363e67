"""Bond and site percolation on lattices. One tree holds a run at every probability."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mergetree.errors import InputError
from mergetree.hierarchy.layout import lay_out, merge_heights
from mergetree.hierarchy.nodes import Nodes, merge_edges
from mergetree.percolation.clouds import Percolation, curves, spanning_height
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.choices import choose, repeats, seed_of, whole_number
from mergetree.runtime.memory import require_memory
from mergetree.runtime.threads import Pool
from mergetree.spanning.graph import kruskal

_GENERATIONS = 3
_BETHE_SITES = 20_000


@dataclass(frozen=True, eq=False)
class LatticeThreshold:
    """The threshold over many runs.

    Attributes
    ----------
    threshold, standard_error
        The runs' mean and its error, for a lattice of this size.
    spread
        The deviation of one run: the width of the transition, within which the infinite
        lattice's threshold lies.
    thresholds, example
        Each run's threshold, and the curves of the first.
    """

    threshold: float
    standard_error: float
    spread: float
    thresholds: Floats
    example: Percolation


def lattice_percolation(
    shape: Sequence[int],
    kind: str = "bond",
    runs: int = 100,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> LatticeThreshold:
    """Find the share of open bonds or sites that joins the two faces along the last axis.

    Parameters
    ----------
    shape
        The number of sites along each axis, such as ``(128, 128)``.
    kind
        ``"bond"`` opens the links between sites at random, and ``"site"`` the sites themselves.
    runs, random_state, n_jobs
        How many random lattices to average, their seed, and the number of threads.

    Returns
    -------
    LatticeThreshold
        The mean ``threshold``, its ``standard_error``, and the ``spread`` of single runs.

    Examples
    --------
    >>> import mergetree as mt
    >>> round(mt.lattice_percolation((32, 32), "bond").threshold, 1)
    0.5
    """
    sides = [whole_number("A side of the lattice", side, 1) for side in np.ravel(shape).tolist()]
    if not sides or sides[-1] < 2:
        raise InputError("The lattice needs at least two sites along its last axis.")
    require_memory(200 * len(sides) * math.prod(sides), f"A lattice of {math.prod(sides):,} sites")
    sites = np.arange(math.prod(sides), dtype=np.int32).reshape(sides)
    lines = (np.moveaxis(sites, axis, 0) for axis in range(len(sides)))
    bonds = np.vstack([np.column_stack([line[:-1].ravel(), line[1:].ravel()]) for line in lines])
    along = sites.ravel() % sides[-1]
    first, last = np.where(along == 0, 0, np.inf), np.where(along == sides[-1] - 1, 0, np.inf)
    return _simulate(
        bonds, kind, runs, random_state, n_jobs, lambda nodes: spanning_height(nodes, first, last)
    )


def bethe_percolation(
    z: int,
    kind: str = "bond",
    runs: int = 100,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> LatticeThreshold:
    """Find the threshold of the Bethe lattice, in which each site has z neighbours.

    A finite piece is mostly boundary, so this tests the branching: the threshold is where a site
    reaches, on average, one of its descendants three generations on.

    Parameters
    ----------
    z
        The number of neighbours of each site, 3 or more.
    kind, runs, random_state, n_jobs
        As in ``lattice_percolation``.

    Returns
    -------
    LatticeThreshold
        As from ``lattice_percolation``.

    Examples
    --------
    >>> import mergetree as mt
    >>> round(mt.bethe_percolation(6, runs=10).threshold, 1)
    0.2
    """
    children = whole_number("z", z, 3) - 1
    depth = max(round(math.log(_BETHE_SITES, children)), _GENERATIONS + 1)
    n = (children ** (depth + 1) - 1) // (children - 1)
    require_memory(200 * n, f"A lattice of {n:,} sites")
    sites = np.arange(1, n)
    leaves = starts = sites[-(children**depth) :]
    is_site = choose("kind", kind, ("bond", "site")) == "site"
    steps = _GENERATIONS - 1 if is_site else _GENERATIONS  # The ancestor counts as occupied.
    for _ in range(steps):
        starts = (starts - 1) // children
    ancestors = children ** (depth - _GENERATIONS)

    def branching_point(nodes: Nodes) -> float:
        heights = merge_heights(nodes, lay_out(nodes), starts, leaves)
        return float(np.partition(heights, ancestors)[ancestors])

    bonds = np.column_stack([(sites - 1) // children, sites]).astype(np.int32)
    return _simulate(bonds, kind, runs, random_state, n_jobs, branching_point)


def _simulate(
    bonds: Indices,
    kind: str,
    runs: int,
    random_state: Any,
    n_jobs: int | None,
    threshold_of: Callable[[Nodes], float],
) -> LatticeThreshold:
    is_site, n = choose("kind", kind, ("bond", "site")) == "site", int(bonds.max()) + 1
    seed, runs = seed_of(random_state), repeats("runs", runs, 2)

    def grow(run: int) -> Nodes:
        random = np.random.default_rng([seed, run])
        births = random.random(n) if is_site else np.zeros(n)
        weights = np.maximum(*births[bonds].T) if is_site else random.random(len(bonds))
        order = weights.argsort()
        order = order[kruskal(order, bonds, n)[order]]
        return merge_edges(bonds[order], weights[order], births)

    with Pool(n_jobs) as pool:
        found = np.array(pool.map(lambda run: threshold_of(grow(run)), range(runs), "Percolating"))
    spread, example = float(found.std(ddof=1)), Percolation(*curves(grow(0)), float(found[0]))
    return LatticeThreshold(float(found.mean()), spread / math.sqrt(runs), spread, found, example)
