"""Whether other columns would give these branches: Felsenstein's bootstrap."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mergetree.errors import InputError
from mergetree.hierarchy.tree import ClusterTree, cluster_tree, linkage_tree
from mergetree.runtime.arrays import Array, Floats
from mergetree.runtime.choices import choose, repeats, seed_of
from mergetree.runtime.progress import report
from mergetree.runtime.threads import Pool
from mergetree.space.metrics import Metric, Space, make_space, metric_name
from mergetree.space.mixed import Mixed
from mergetree.space.numbers import is_sparse, read_floats
from mergetree.spanning.exact import exact_span


@dataclass(frozen=True, eq=False)
class BranchSupport:
    """A tree of the rows, and for each node the share of resampled trees that hold its rows alone.

    ``support`` is indexed as ``tree.nodes`` is: first the single rows, whose support is 1.
    """

    tree: ClusterTree
    support: Floats

    def to_newick(self, names: Iterable[object] | None = None) -> str:
        """Write the tree as Newick text, with each branch's support as its label."""
        return self.tree.to_newick(names, support=self.support)


def branch_support(
    X: Any,
    linkage: str = "average",
    *,
    metric: Metric = "euclidean",
    scale: str | None = None,
    n_resamples: int = 200,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> BranchSupport:
    """Build a tree of samples that many columns describe, and say how far to trust each branch.

    The columns, such as genes or descriptors, are drawn with replacement, and the tree is built
    again. That treats them as independent: where many move together, the support is too high.

    Parameters
    ----------
    X, metric, scale, n_jobs
        As in ``spanning_tree``, but the rows must have columns.
    linkage
        ``"average"``, ``"complete"``, ``"ward"`` or ``"single"``.
    n_resamples, random_state
        The number of trees, and the seed of the draws.

    Returns
    -------
    BranchSupport
        The ``tree``, each node's ``support`` from 0 to 1, and ``to_newick(names)``.

    References
    ----------
    Felsenstein (1985), Evolution 39, 783-791.

    Examples
    --------
    >>> import mergetree as mt, numpy as np
    >>> random = np.random.default_rng(0)
    >>> X = random.normal(size=(2, 200)).repeat(3, axis=0) + random.normal(size=(6, 200))
    >>> branches = mt.branch_support(X)
    >>> branches.support[branches.tree.nodes.size == 3].tolist()
    [1.0, 1.0]
    """
    linkage = choose("linkage", linkage, ("average", "complete", "ward", "single"))
    count = repeats("n_resamples", n_resamples, 1)
    random = np.random.default_rng(seed_of(random_state))
    if metric_name(metric) in ("precomputed", "haversine"):
        raise InputError(f"Branch support resamples columns, which the metric {metric!r} forbids.")
    with Pool(n_jobs, serial=callable(metric)) as pool:
        whole = make_space(X, metric, scale, pool)
        tree = _tree(whole, linkage, pool)
        values: Any
        if isinstance(whole, Mixed):
            values = whole.rows
        else:
            values = X.tocsc() if is_sparse(X) else read_floats(X)
        if (width := values.shape[1]) < 2:
            raise InputError("Branch support resamples columns, so it needs many, not one.")
        marks = np.random.default_rng(0).integers(2**64, size=tree.n_points, dtype=np.uint64)
        keys, held, built = _keys(tree, marks), np.zeros(len(tree.nodes.size)), 0
        for done in range(count):
            report("Resampling columns", done / count)
            drawn = random.integers(width, size=width)
            try:
                space: Space
                if isinstance(whole, Mixed):
                    space = whole.of_columns(drawn)
                else:
                    space = make_space(values[:, drawn], metric, scale, pool)
            except InputError:  # Under cosine, a row may have lost all its values.
                continue
            held += np.isin(keys, _keys(_tree(space, linkage, pool), marks))
            built += 1
    if 2 * built < count:
        raise InputError(
            "In most resamples some row lost all its values, and with them its direction. Leave "
            "out the rows with very few values that are not 0, or choose another metric."
        )
    return BranchSupport(tree, held / built)


def _tree(space: Space, linkage: str, pool: Pool) -> ClusterTree:
    if linkage == "single":
        return cluster_tree(exact_span(space, 1, pool, None))
    return linkage_tree(space, linkage, pool)


def _keys(tree: ClusterTree, marks: Array) -> Array:
    """Sum each node's random marks. Unlike sets of rows get one sum with the chance 2⁻⁶⁴."""
    sums, start = np.append(np.uint64(0), marks[tree.layout.order].cumsum()), tree.layout.start
    return sums[start + tree.nodes.size] - sums[start]
