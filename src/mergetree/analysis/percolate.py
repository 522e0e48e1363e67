"""The largest cluster against the linking distance."""

from typing import Any, NamedTuple

from mergetree.datasets.dataset import Dataset, Source
from mergetree.hierarchy.tree import ClusterTree
from mergetree.options.checks import refuse_options
from mergetree.options.table import Options
from mergetree.percolation.clouds import Percolation, percolate_tree
from mergetree.prepare.purpose import Purpose
from mergetree.prepare.reading import checked, read_dataset
from mergetree.runtime.choices import choose
from mergetree.runtime.threads import Pool
from mergetree.spanning.tree import SpanningTree


class Sweep(NamedTuple):
    """What ``percolate`` found, along the column in the place ``axis``."""

    dataset: Source
    tree: SpanningTree | ClusterTree
    found: Percolation
    axis: int


def sweep(given: Any, options: Options, along: str | None) -> Sweep:
    """Read the input, and sweep its tree."""
    refuse_options(options, "percolation")
    options = checked(options)
    dataset = read_dataset(given, options, Purpose(missing="drop"))
    axis = dataset.columns.index(choose("column", along, dataset.columns)) if along else 0
    with Pool(options.jobs) as pool:
        space = dataset.space(pool) if isinstance(dataset, Dataset) else None
        hierarchy = dataset.hierarchy(pool, space)
        return Sweep(dataset, hierarchy, percolate_tree(hierarchy, space, axis, pool), axis)
