"""The largest cluster against the linking distance."""

from typing import Any, NamedTuple

from mergetree.datasets.compatibility import refuse_options
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.options import UNLABELLED, Purpose, Reading
from mergetree.datasets.reading import checked, read_dataset
from mergetree.hierarchy.tree import ClusterTree
from mergetree.percolation.clouds import Percolation, percolate_tree
from mergetree.runtime.choices import choose
from mergetree.runtime.threads import Pool
from mergetree.spanning.tree import SpanningTree


class Sweep(NamedTuple):
    """What ``percolate`` found, along the column in the place ``axis``."""

    dataset: Dataset
    tree: SpanningTree | ClusterTree
    found: Percolation
    axis: int


def sweep(given: Any, reading: Reading, along: str | None, jobs: int | None) -> Sweep:
    """Read the input, and sweep its tree."""
    refuse_options(reading, "percolation")
    reading = checked(reading)
    dataset = read_dataset(given, reading, UNLABELLED, Purpose(missing="drop"))
    axis = dataset.columns.index(choose("column", along, dataset.columns)) if along else 0
    with Pool(jobs) as pool:
        space = dataset.space(pool) if dataset.has_rows else None
        hierarchy = dataset.hierarchy(space, pool)
        return Sweep(dataset, hierarchy, percolate_tree(hierarchy, space, axis, pool), axis)
