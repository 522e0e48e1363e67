"""The tree itself."""

from typing import Any, NamedTuple

from mergetree.analysis.grouping import opened, problem_of
from mergetree.datasets.dataset import Source
from mergetree.hierarchy.agglomeration.methods import LINKAGES
from mergetree.hierarchy.cuts import edge_heights
from mergetree.hierarchy.tree import ClusterTree, tree_of
from mergetree.methods.linkages import Linkage
from mergetree.methods.registry import METHODS
from mergetree.options.checks import refuse_options
from mergetree.options.table import Options
from mergetree.prepare.purpose import Purpose
from mergetree.prepare.reading import checked
from mergetree.runtime.arrays import Array, Floats
from mergetree.runtime.choices import choose
from mergetree.runtime.threads import Pool
from mergetree.spanning.tree import SpanningTree


class Built(NamedTuple):
    """What ``tree`` built. A saved tree has no spanning tree, nor has any linkage but single."""

    dataset: Source
    span: SpanningTree | None
    tree: ClusterTree
    names: Array
    heights: Floats


def build(given: Any, options: Options) -> Built:
    """Read the input, and build its tree."""
    options = checked(options)
    method = METHODS[choose("method", options.method or "single", ("single", *LINKAGES))]
    if (options.min_samples or 1) == 1 and not isinstance(method, Linkage):
        refuse_options(options, "a tree without `min_samples`")
    method.refuse_clashes(options)
    with (
        opened(given, options, Purpose(), 1) as dataset,
        Pool(options.jobs, device=options.device) as pool,
    ):
        row_names = dataset.row_names(None if options.transpose else options.names)
        hierarchy = method.hierarchy(problem_of(dataset, options, pool), pool)
    span = hierarchy if isinstance(hierarchy, SpanningTree) else None
    tree = tree_of(hierarchy)
    return Built(dataset, span, tree, row_names, edge_heights(tree.nodes))
