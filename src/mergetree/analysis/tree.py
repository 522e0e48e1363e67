"""The tree itself."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

from mergetree.analysis.grouping import linked_tree
from mergetree.analysis.options import Dask
from mergetree.datasets.compatibility import check_together, refuse_options
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.options import Labelling, Purpose, Reading
from mergetree.datasets.reading import checked, read_dataset
from mergetree.hierarchy.agglomeration.methods import LINKAGES
from mergetree.hierarchy.cuts import edge_heights
from mergetree.hierarchy.tree import ClusterTree, tree_of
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
    reading = checked(reading)
    method = choose("method", method or "single", ("single", *LINKAGES))
    if (reading.min_samples or 1) == 1 and method == "single":
        refuse_options(reading, "a tree without `min_samples`")
    check_together(vars(reading) | vars(dask) | {"method": method})
    opened: AbstractContextManager[Dataset]
    if dask:
        from mergetree.analysis.remote import on_dask  # Dask is an extra.

        opened = on_dask(given, reading, Labelling(names), Purpose(), dask, 1)
    else:
        opened = nullcontext(read_dataset(given, reading, Labelling(names), Purpose()))
    with opened as dataset, Pool(jobs) as pool:
        row_names = dataset.row_names(None if reading.transpose else names)
        if method in LINKAGES:
            hierarchy: SpanningTree | ClusterTree = linked_tree(dataset, method, pool)[1]
        else:
            hierarchy = dataset.hierarchy(None, pool)
    span = hierarchy if isinstance(hierarchy, SpanningTree) else None
    tree = tree_of(hierarchy)
    return Built(dataset, span, tree, row_names, edge_heights(tree.nodes))
