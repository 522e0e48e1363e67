"""Which rows and columns hold enough to be measured. ``choose`` guesses, and ``keep`` does not."""

import math
import warnings
from dataclasses import replace
from itertools import compress

import numpy as np

from mergetree.datasets.dataset import Dataset
from mergetree.datasets.roles import Role
from mergetree.errors import InputError
from mergetree.options.table import Options
from mergetree.runtime.arrays import Flags
from mergetree.runtime.wording import counted, listed
from mergetree.space.numbers import is_sparse
from mergetree.space.points import CORRELATIONS
from mergetree.tables.limits import BELOW

_COLUMN_SHARE, ROW_SHARE = 1 / 2, 1 / 3
"""A column needs this share of the values that the fullest has, and a row this share of its own."""
_BLANK_SHARE = 1 / 10


def choose(dataset: Dataset, options: Options, policy: str) -> Dataset:
    """Drop the columns that hold too little, and record how many values a row needs."""
    dataset = _without_undetected(dataset)
    missing = _missing_cells(dataset)
    if missing is not None and _blanks_mean_absence(dataset, missing):
        dataset, missing = dataset.recording(blanks_are_zeros=True), None
    needs_all = policy == "drop" or dataset.metric == "haversine"
    if missing is None or needs_all:
        if missing is not None:
            _check_complete_rows(missing, dataset.columns)
        width = len(dataset.columns)
        return dataset.recording(fewest_values=width if needs_all else math.ceil(ROW_SHARE * width))
    counts = (~missing).sum(axis=0)
    is_kept = counts >= (1 if options.columns else max(_COLUMN_SHARE * counts.max(), 1))
    if not is_kept.any():
        raise InputError("No rows are left: all values are missing (NaN or empty).")
    held = (~missing[:, is_kept]).sum(axis=1)
    fewest = min(math.ceil(ROW_SHARE * is_kept.sum()), int(held.max()))
    is_kept &= (~missing[held >= fewest]).any(axis=0)
    if not is_kept.all():
        sparse = [f"{dataset.columns[c]} ({counts[c]:,})" for c in np.flatnonzero(~is_kept)]
        dataset = dataset.noting(
            f"Left out {counted(len(sparse), 'column')} with values in too few of the "
            f"{len(missing):,} rows: {listed(sparse, 6)}."
        )
    return _with_columns(dataset, is_kept).recording(fewest_values=fewest)


def keep(dataset: Dataset) -> Dataset:
    """Keep the rows that the recipe can measure. Each is judged on its own."""
    if dataset.recipe.blanks_are_zeros:
        dataset = with_blanks_as_zeros(dataset).noting(
            "Read empty cells as 0, for absent, since the table writes no zeros."
        )
    if (missing := _missing_cells(dataset)) is not None:
        is_usable = (~missing).sum(axis=1) >= dataset.recipe.fewest_values
        why = "with too many missing values"
        if dataset.recipe.fewest_values == missing.shape[1] > 1:
            why = f"with missing values, in {worst_columns(missing, dataset.columns)}"
        dataset = _without(replace(dataset, missing=missing), ~is_usable, why)
    if len(dataset.used):
        dataset = _without(dataset, *_flat_rows(dataset))
    return dataset.noting(*dataset.limits.notes(dataset.columns)) if dataset.limits else dataset


def worst_columns(missing: Flags, names: tuple[str, ...]) -> str:
    """List the columns with the most missing values."""
    counts = missing.sum(axis=0)
    worst = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return listed([f"{names[c]} ({counts[c]:,})" for c in worst], 4)


def _without(dataset: Dataset, is_dropped: Flags, why: str) -> Dataset:
    if not is_dropped.any():
        return dataset
    names, rows = dataset.shown_names(None), np.flatnonzero(is_dropped)
    places = [
        dataset.place(int(dataset.used[row]))
        if names is None or names[row].isdecimal()
        else names[row]
        for row in rows[:6]
    ]
    more = f" and {len(rows) - 6:,} more" if len(rows) > 6 else ""
    note = f"Left out {counted(len(rows), 'row')} {why}: {listed(places)}{more}."
    return dataset.take(np.flatnonzero(~is_dropped)).noting(note)


def _flat_rows(dataset: Dataset) -> tuple[Flags, str]:
    """Flag the rows for which the metric or the transform does not exist."""
    is_correlated = dataset.metric in CORRELATIONS or dataset.recipe.transform == "snv"
    if is_sparse(dataset.data):
        is_empty = np.asarray(abs(dataset.data).sum(axis=1)).ravel() == 0
        return is_empty & (dataset.metric == "cosine"), "of zeros, which have no direction"
    is_transformed = dataset.recipe.transform in ("clr", "rank")
    if is_transformed or not (is_correlated or dataset.metric in ("cosine", "braycurtis")):
        return np.zeros(len(dataset.used), np.bool_), ""
    values = dataset.values() if isinstance(dataset.data, dict) else dataset.data
    low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    if is_correlated:
        return low == high, "whose values are all equal, and so have no shape to compare"
    return (low == 0) & (high == 0), f"of zeros, which {dataset.metric} cannot measure"


def with_blanks_as_zeros(dataset: Dataset) -> Dataset:
    """Read each missing value as 0."""
    values = dataset.values()
    return dataset.with_values(np.where(np.isnan(values), 0, values))


def _missing_cells(dataset: Dataset) -> Flags | None:
    data = dataset.data
    if is_sparse(data):
        return None
    if not isinstance(data, dict):
        return np.isnan(data) if np.isnan(data.max(initial=0)) else None
    blank = np.array(None)
    missing = np.array([c == blank if c.dtype == object else c != c for c in data.values()]).T
    return missing if missing.any() else None


def _blanks_mean_absence(dataset: Dataset, missing: Flags) -> bool:
    """Tables of species leave a cell empty for 0. Then they have many blanks, and no zeros."""
    is_of_amounts = dataset.metric in ("braycurtis", "jaccard")
    return is_of_amounts and missing.mean() > _BLANK_SHARE and not (dataset.values() == 0).any()


def _with_columns(dataset: Dataset, is_kept: Flags) -> Dataset:
    """Keep only these columns. The others count as holding too little."""
    if is_kept.all():
        return dataset
    names = tuple(name for name, kept in zip(dataset.columns, is_kept, strict=True) if kept)
    dropped = {name: str(Role.TOO_FEW) for name in compress(dataset.columns, ~is_kept)}
    is_table = isinstance(dataset.data, dict)
    limits = dataset.limits
    return replace(
        dataset,
        data={name: dataset.data[name] for name in names} if is_table else dataset.data[:, is_kept],
        limits=limits and limits.take(slice(None), is_kept[: limits.sides.shape[1]]),
    ).recording(
        columns=names,
        formats=tuple(each for each in dataset.recipe.formats if each.name not in dropped),
        left_out=dataset.recipe.left_out | dropped,
    )


def _without_undetected(dataset: Dataset) -> Dataset:
    """A column in which nothing was detected would be made of substitutes alone."""
    if dataset.limits is None:
        return dataset
    sides, bounds = dataset.limits
    is_void = ((sides == BELOW) | np.isnan(dataset.values()) | np.isnan(bounds)).all(axis=0)
    is_kept = np.append(~is_void, np.ones(len(dataset.columns) - len(is_void), np.bool_))
    if not is_kept.any():
        raise InputError("No column is left to measure: all values are below a limit of detection.")
    return _with_columns(dataset, is_kept)


def _check_complete_rows(missing: Flags, names: tuple[str, ...]) -> None:
    complete = int((~missing.any(axis=1)).sum())
    if not complete:
        raise InputError(
            "No rows are left: each has a missing value (NaN or empty), in "
            f"{worst_columns(missing, names)}. Leave such a column out with `exclude`."
        )
    costs = missing[missing.sum(axis=1) == 1].sum(axis=0)
    if costs.max() > complete:
        warnings.warn(
            f"The sparse column {names[costs.argmax()]!r} costs most of the rows. With "
            f"`exclude`, {complete + costs.max():,} rows are used and not {complete:,}.",
            stacklevel=1,
        )
