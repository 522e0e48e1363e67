"""The tree itself."""

from typing import Any, NamedTuple

from mergetree.analysis.options import Dask
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.options import Labelling, Reading
from mergetree.datasets.reading import checked, read_dataset
from mergetree.datasets.units import with_chosen_units, with_given_units
from mergetree.hierarchy.cuts import edge_heights
from mergetree.hierarchy.tree import ClusterTree
from mergetree.runtime.arrays import Array, Floats
from mergetree.runtime.threads import Pool
from mergetree.spanning.tree import SpanningTree


class Built(NamedTuple):
    """What ``tree`` built. A saved tree has no spanning tree."""

    dataset: Dataset
    span: SpanningTree | None
    tree: ClusterTree
    names: Array
    heights: Floats


def build(given: Any, reading: Reading, names: str | None, dask: Dask, jobs: int | None) -> Built:
    """Read the input, and build its tree."""
    reading = checked(reading)
    if dask:
        from mergetree.analysis.remote import read_remotely  # Dask is an extra.

        dataset = read_remotely(given, reading, Labelling(names), dask, 1)
    else:
        dataset = with_given_units(read_dataset(given, reading, Labelling(names)), reading)
        dataset = with_chosen_units(dataset, reading)
    row_names = dataset.row_names(names)
    with Pool(jobs) as pool:
        span, tree = dataset.trees(None, pool)
    return Built(dataset, span, tree, row_names, edge_heights(tree.nodes))
