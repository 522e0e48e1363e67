"""The tree itself."""

from contextlib import nullcontext
from typing import Any, NamedTuple

from mergetree.analysis.grouping import linked_tree
from mergetree.analysis.options import Dask
from mergetree.datasets.advice import refuse_options
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.options import Labelling, Reading
from mergetree.datasets.preparing import prepare
from mergetree.datasets.reading import checked
from mergetree.datasets.units import with_chosen_units
from mergetree.errors import InputError
from mergetree.hierarchy.agglomeration import LINKAGES
from mergetree.hierarchy.cuts import edge_heights
from mergetree.hierarchy.tree import ClusterTree
from mergetree.runtime.arrays import Array, Floats
from mergetree.runtime.choices import choose
from mergetree.runtime.threads import Pool
from mergetree.spanning.tree import SpanningTree


class Built(NamedTuple):
    """What ``tree`` built. A saved tree has no spanning tree, nor has any linkage but single."""

    dataset: Dataset
    span: SpanningTree | None
    tree: ClusterTree
    names: Array
    heights: Floats


def build(
    given: Any,
    reading: Reading,
    method: str | None,
    names: str | None,
    dask: Dask,
    jobs: int | None,
) -> Built:
    """Read the input, and build its tree."""
    reading, method = checked(reading), choose("method", method or "single", ("single", *LINKAGES))
    if (reading.min_samples or 1) == 1:
        refuse_options(reading, "a tree without `min_samples`", ["weights"])

    def read() -> Dataset:
        return with_chosen_units(prepare(given, reading, Labelling(names)), reading)

    if dask:
        from mergetree.analysis.remote import on_dask  # Dask is an extra.

        if method in LINKAGES:
            raise InputError(f"`method={method!r}` does not run on Dask.")
    opened = on_dask(given, reading, dask, read, 1) if dask else nullcontext(read())
    with opened as dataset, Pool(jobs) as pool:
        row_names = dataset.row_names(None if reading.transpose else names)
        if method in LINKAGES:
            span, tree = None, linked_tree(dataset, method, pool)[1]
        else:
            span, tree = dataset.trees(None, pool)
    return Built(dataset, span, tree, row_names, edge_heights(tree.nodes))
