"""Trees of several files that are measured alike, so that they can be compared."""

from dataclasses import replace

import numpy as np

from mergetree.datasets.dataset import Dataset, Source
from mergetree.errors import InputError
from mergetree.hierarchy.tree import ClusterTree, with_origin
from mergetree.options.table import Options
from mergetree.prepare.units import with_chosen_units
from mergetree.runtime.threads import Pool
from mergetree.runtime.wording import listed
from mergetree.space.metrics import check_scalable
from mergetree.space.numbers import Numbers, read_numbers
from mergetree.space.scaling import scale_columns


def choose_units_together(datasets: list[Source], options: Options) -> list[Source]:
    """Make an automatic choice only where every file, on its own, would get the same."""
    chosen = [
        with_chosen_units(each, options) if isinstance(each, Dataset) else each for each in datasets
    ]
    return chosen if len({(each.metric, each.recipe.scale) for each in chosen}) == 1 else datasets


def comparable_trees(datasets: list[Source], pool: Pool) -> list[ClusterTree]:
    """Build each file's tree, with one scaling from all their rows."""
    _check_read_alike(datasets)
    if datasets[0].metric == "gower" or datasets[0].recipe.transform == "rank":
        raise InputError(
            "Gower's distance and ranks measure each file by its own values, so the trees cannot "
            "be compared. Choose another metric or transform."
        )
    if datasets[0].recipe.scale:
        tables = [dataset.rows_for("One scaling") for dataset in datasets]
        trees = _scaled_together(tables, datasets[0].recipe.scale, pool)
    else:
        trees = [dataset.cluster_tree(pool) for dataset in datasets]
    for dataset, tree in zip(datasets, trees, strict=True):
        for option in ("metric", "min_samples", "scaling"):
            if getattr(tree.origin, option) != getattr(trees[0].origin, option):
                raise InputError(
                    f"{datasets[0].source} and {dataset.source} differ in their {option}, so their "
                    "trees cannot be compared. Give files of one kind, or the original tables."
                )
    return trees


def _check_read_alike(datasets: list[Source]) -> None:
    """Each file's columns were chosen from its own values, and the choices may differ."""
    measured = {name.casefold(): dataset for dataset in datasets for name in dataset.columns}
    for dataset in datasets:
        for name, why in dataset.recipe.left_out.items():
            if other := measured.get(name.casefold()):
                raise InputError(
                    f"The column {name!r} is measured in {other.source}, but left out of "
                    f"{dataset.source} ({why}). Settle that with `columns` or `exclude`."
                )
        if set(map(bool, dataset.recipe.log_floors)) != set(
            map(bool, datasets[0].recipe.log_floors)
        ):
            raise InputError(
                f"Only one of {datasets[0].source} and {dataset.source} is in logarithms, so their "
                "trees cannot be compared. Give the original tables."
            )


def _scaled_together(datasets: list[Dataset], method: str, pool: Pool) -> list[ClusterTree]:
    first, tables = datasets[0], []
    for dataset in datasets:
        check_scalable(dataset.metric)
        names = [name.casefold() for name in dataset.columns]
        if sorted(names) != sorted(name.casefold() for name in first.columns):
            raise InputError(
                f"One scaling needs the same columns, but {first.source} has "
                f"{listed(first.columns)} and {dataset.source} has {listed(dataset.columns)}. "
                "Choose them with `columns`."
            )
        with dataset.naming_rows():
            values = read_numbers(dataset.data, may_shift=False).values
        if dataset.columns != first.columns:
            values = values[:, [names.index(name.casefold()) for name in first.columns]]
        tables.append(values)
    pooled = Numbers(np.vstack(tables), None, np.zeros(len(first.columns)), first.columns)
    rows, scaling = scale_columns(pooled, method)
    parts = np.split(rows, np.cumsum([len(table) for table in tables])[:-1])
    trees = [
        replace(dataset, data=part).recording(scale=None).cluster_tree(pool)
        for dataset, part in zip(datasets, parts, strict=True)
    ]
    return [with_origin(tree, scaling=scaling) for tree in trees]
