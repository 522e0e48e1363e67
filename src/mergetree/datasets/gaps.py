"""Which rows and columns hold enough to be used."""

import warnings
from dataclasses import replace

import numpy as np

from mergetree.datasets.dataset import Dataset
from mergetree.datasets.options import Reading
from mergetree.datasets.roles import Role
from mergetree.errors import InputError
from mergetree.runtime.arrays import Flags, Indices
from mergetree.runtime.wording import counted, listed
from mergetree.tables.limits import BELOW

POLICIES = ("fill", "drop")
_COLUMN_SHARE, ROW_SHARE = 1 / 2, 1 / 3
"""A column needs this share of the values that the fullest has, and a row this share of its own."""


def with_usable_cells(dataset: Dataset, reading: Reading) -> Dataset:
    """Keep the rows that can be placed or, if gaps are not to be filled, the complete ones."""
    dataset = _without_undetected(dataset)
    if (gaps := gaps_of(dataset)) is not None:
        if reading.missing == "drop" or dataset.metric == "haversine":
            dataset = _complete(dataset, gaps)
        else:
            dataset = _placeable(replace(dataset, gaps=gaps), keeps_columns=bool(reading.columns))
    notes = dataset.limits.notes(dataset.columns) if dataset.limits else []
    return replace(dataset, notes=(*dataset.notes, *notes))


def subset(dataset: Dataset, rows: Indices, columns: Indices) -> Dataset:
    """Keep only these rows and columns. The other columns count as holding too little."""
    names, gaps, limits = tuple(dataset.columns[c] for c in columns), dataset.gaps, dataset.limits
    if isinstance(dataset.data, dict):
        data = {name: dataset.data[name][rows] for name in names}
    else:
        data = dataset.data[np.ix_(rows, columns)]
    gaps = None if gaps is None else gaps[np.ix_(rows, columns)]
    # Categories come after the numbers, and have no limits.
    limits = limits and limits.take(rows, columns[columns < limits.sides.shape[1]])
    others = np.delete(np.array(dataset.columns, object), columns)
    dropped = dict.fromkeys(others, str(Role.TOO_FEW))
    return replace(
        dataset,
        data=data,
        used=dataset.used[rows],
        columns=names,
        columns_left_out=dataset.columns_left_out | dropped,
        roles={n: role for n, role in dataset.roles.items() if n not in dropped},
        gaps=gaps if gaps is not None and gaps.any() else None,
        limits=limits if limits and limits.sides.any() else None,
        weights=None if dataset.weights is None else dataset.weights[rows],
    )


def worst_columns(gaps: Flags, names: tuple[str, ...]) -> str:
    """List the columns with the most gaps."""
    counts = gaps.sum(axis=0)
    worst = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return listed([f"{names[c]} ({counts[c]:,})" for c in worst], 4)


def gaps_of(dataset: Dataset) -> Flags | None:
    """Flag the missing cells, if there are any."""
    data = dataset.data
    if not isinstance(data, dict):
        return np.isnan(data) if np.isnan(data.max()) else None
    gaps = np.array([np.equal(c, None) if c.dtype == object else c != c for c in data.values()]).T  # type: ignore[call-overload]
    return gaps if gaps.any() else None


def _without_undetected(dataset: Dataset) -> Dataset:
    """A column in which nothing was detected would be made of substitutes alone."""
    if dataset.limits is None:
        return dataset
    sides, bounds = dataset.limits
    is_unknown = np.isnan(list(dataset.data.values())[: sides.shape[1]]).T
    is_void = ((sides == BELOW) | is_unknown | np.isnan(bounds)).all(axis=0)
    kept = np.delete(np.arange(len(dataset.columns)), np.flatnonzero(is_void))
    if not len(kept):
        raise InputError("No column is left to measure: all values are below a limit of detection.")
    return subset(dataset, np.arange(len(dataset.used)), kept)


def _placeable(dataset: Dataset, *, keeps_columns: bool) -> Dataset:
    assert dataset.gaps is not None
    has, n = ~dataset.gaps, len(dataset.used)
    counts = has.sum(axis=0)
    is_kept = counts >= (1 if keeps_columns else max(_COLUMN_SHARE * counts.max(), 1))
    if not is_kept.any():
        raise InputError("No rows are left: all values are missing (NaN or empty).")
    held = has[:, is_kept].sum(axis=1)
    is_placed = held >= min(ROW_SHARE * is_kept.sum(), held.max())
    is_kept &= has[is_placed].any(axis=0)
    if not is_kept.all():
        sparse = [f"{dataset.columns[c]} ({counts[c]:,})" for c in np.flatnonzero(~is_kept)]
        dataset = dataset.noting(
            f"Left out {counted(len(sparse), 'column')} with values in too few of the {n:,} rows: "
            f"{listed(sparse, 6)}."
        )
    if not is_placed.all():
        names, rows = dataset.shown_names(None), np.flatnonzero(~is_placed)
        places = [
            dataset.place(int(dataset.used[row]))
            if names is None or names[row].isdecimal()
            else names[row]
            for row in rows
        ]
        dataset = dataset.noting(
            f"Left out {counted(len(rows), 'row')} with too many missing values: "
            f"{listed(places, 6)}."
        )
    return subset(dataset, np.flatnonzero(is_placed), np.flatnonzero(is_kept))


def _complete(dataset: Dataset, gaps: Flags) -> Dataset:
    names, rows = dataset.columns, np.flatnonzero(~gaps.any(axis=1))
    worst = worst_columns(gaps, names)
    if not len(rows):
        raise InputError(
            f"No rows are left: each has a missing value (NaN or empty), in {worst}. "
            "Leave such a column out with `exclude`."
        )
    only_gap = gaps[gaps.sum(axis=1) == 1].sum(axis=0)
    if only_gap.max() > len(rows):
        warnings.warn(
            f"The sparse column {names[only_gap.argmax()]!r} costs most of the rows. With "
            f"`exclude`, {len(rows) + only_gap.max():,} rows are used and not {len(rows):,}.",
            stacklevel=1,
        )
    note = f"Left out {counted(len(gaps) - len(rows), 'row')} with missing values, in {worst}."
    return subset(dataset, rows, np.arange(len(names))).noting(note)
