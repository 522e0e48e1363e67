"""Logarithms, and the automatic choice of metric and scaling. Every choice leaves a note."""

from dataclasses import replace

import numpy as np

from mergetree.cli.dataset import Dataset
from mergetree.errors import InputError
from mergetree.runtime.arrays import Floats
from mergetree.space.numbers import read_floats
from mergetree.space.points import FOLDS
from mergetree.space.sphere import LATITUDE, LONGITUDE

_JUDGED_CELLS = 2**22
_UNLIKE = 5
"""Spreads that differ by more than this factor are taken to be in different units."""
_AXES = {"x", "y", "z", "xcoo", "ycoo", "easting", "northing"}


def take_logarithms(dataset: Dataset) -> Dataset:
    """Replace each value by its natural logarithm."""
    if dataset.metric not in (*FOLDS, "cosine"):
        raise InputError(f"--log does not apply under the metric {dataset.metric}.")
    with dataset.naming_rows():
        values = read_floats(dataset.data)
        for row, column in np.argwhere(values <= 0)[:1].tolist():
            raise InputError(
                f"--log needs values above 0, but {dataset.columns[column]!r} is "
                f"{values[row, column]:g} in row {row}. Leave the column out, or mend the value.",
                row,
            )
    return replace(
        dataset,
        data=dict(zip(dataset.columns, np.log(values).T, strict=True)),
        notes=(*dataset.notes, "Took natural logarithms."),
        log_floors=tuple(values.min(axis=0).tolist()),
    )


def choose_units(dataset: Dataset, may_choose_metric: bool, may_scale: bool) -> Dataset:
    """Choose cosine for rows of unit length, and z-scores for columns in different units."""
    if dataset.metric not in FOLDS or not dataset.has_rows or len(dataset.columns) < 2:
        return dataset
    values, notes = _judged_values(dataset), list(dataset.notes)
    if not np.abs(values).max() < 1e100:
        return dataset
    is_unit = np.allclose(np.linalg.norm(values, axis=1), 1, rtol=0, atol=0.005)
    if is_unit and may_choose_metric and not dataset.scale:
        notes.append("The rows have unit length, so the metric is cosine; --metric overrides that.")
        return replace(dataset, metric="cosine", notes=tuple(notes))
    if not dataset.log_floors and _is_skewed(values):
        notes.append("Most columns are positive and skewed: consider --log.")
    if not may_scale:
        return replace(dataset, notes=tuple(notes))
    if is_unit or _are_coordinates(dataset.columns) or not _differ_in_units(values):
        notes.append(
            "The columns seem to share a unit, so they are not scaled; --scale overrides that."
        )
        return replace(dataset, notes=tuple(notes))
    notes.append(
        "The columns differ widely in spread, so they are z-scored; --scale overrides that."
    )
    return replace(dataset, scale="zscore", notes=tuple(notes))


def _judged_values(dataset: Dataset) -> Floats:
    is_table = isinstance(dataset.data, dict)
    step = (
        len(dataset.used if is_table else dataset.data) * len(dataset.columns) // _JUDGED_CELLS + 1
    )
    if is_table:
        return np.column_stack([column[::step] for column in dataset.data.values()]).astype(float)
    return np.array(dataset.data[::step], float)


def _are_coordinates(names: tuple[str, ...]) -> bool:
    return all(
        n.casefold() in _AXES or LATITUDE.fullmatch(n) or LONGITUDE.fullmatch(n) for n in names
    )


def _differ_in_units(values: Floats) -> bool:
    low, high = np.quantile(values, [0.01, 0.99], axis=0, method="nearest")
    spreads = np.sort((high - low)[high > low])
    if len(spreads) < 2:
        return False
    last = len(spreads) - 1
    return (
        max(spreads[last] / spreads[last // 2], spreads[last - last // 4] / spreads[last // 4])
        > _UNLIKE
    )


def _is_skewed(values: Floats) -> bool:
    low, middle, high = np.quantile(values, [0.01, 0.5, 0.99], axis=0)
    is_skewed = (high - middle > 3 * (middle - low)) & (high > 3 * low)
    return bool(values.min() > 0 and len(values) >= 30 and is_skewed.mean() >= 0.5)
