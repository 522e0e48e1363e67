"""Logarithms, and the automatic choice of metric and scaling. Every choice leaves a note."""

import re

import numpy as np

from mergetree.datasets.dataset import Dataset
from mergetree.datasets.roles import series_of
from mergetree.errors import InputError
from mergetree.options.table import Options
from mergetree.prepare.transforms import TRANSFORMS, logarithms, transformed
from mergetree.runtime.arrays import Flags, Floats
from mergetree.runtime.wording import counted, listed
from mergetree.space.numbers import read_floats
from mergetree.space.points import ANGLES, FOLDS
from mergetree.space.scaling import scale_method
from mergetree.space.sphere import LATITUDE, LONGITUDE

_JUDGED_CELLS = 2**22
_UNLIKE = 5
"""Spreads that differ by more than this factor are taken to be in different units."""
_FEW_COLUMNS = 40
"""Among so few, each column is a quantity of its own. Among more, some always spread little."""
_POWERS_SPANNED, _TAIL = 300, 20
"""A column needs logarithms if its middle 95% span this ratio, and reach this many medians."""
_AXES = {"x", "y", "z", "xcoo", "ycoo", "easting", "northing"}


def with_given_units(dataset: Dataset, options: Options) -> Dataset:
    """Apply only the logarithms, transform and scaling that were asked for."""
    if (options.log or options.transform) and dataset.metric not in (*FOLDS, *ANGLES, "braycurtis"):
        option = "log" if options.log else "transform"
        raise InputError(f"`{option}` does not apply under the metric {dataset.metric}.")
    if options.transform:
        dataset = _transformed(dataset, options.transform)
    if options.log:
        dataset = _with_logarithms(dataset, None, "Took natural logarithms.")
    return (
        dataset if options.scale is None else dataset.recording(scale=scale_method(options.scale))
    )


def with_chosen_units(dataset: Dataset, options: Options, *, may_log: bool = False) -> Dataset:
    """Choose cosine for rows of unit length, and z-scores for columns in different units."""
    if dataset.metric not in FOLDS or not dataset.columns:
        return dataset
    values = _judged_values(dataset)
    if not np.abs(values).max() < 1e100:
        return dataset
    lengths = np.linalg.norm(values, axis=1)
    is_unit = values.shape[1] > 1 and np.allclose(lengths, 1, rtol=0, atol=0.005)
    if is_unit and options.metric is None and not dataset.recipe.scale:
        note = "The rows have unit length, so the metric is cosine; `metric` overrides that."
        return dataset.recording(metric="cosine").noting(note)
    is_alike = (
        is_unit
        or dataset.recipe.transform in ("clr", "snv", "rank")
        or dataset.recipe.holds_vectors
        or _are_coordinates(dataset.columns)
        or _is_signal(dataset.columns, values)
    )
    is_raw = options.log is None and not dataset.recipe.transform
    may_log = may_log and is_raw and options.scale != "none" and not is_alike
    has_few_columns = values.shape[1] <= _FEW_COLUMNS
    if may_log and has_few_columns and (is_logged := _need_logarithms(dataset, values)).any():
        names = listed([dataset.columns[column] for column in np.flatnonzero(is_logged)])
        note = (
            f"Took natural logarithms of {names}, whose values span powers of ten; "
            "`log=False` undoes that."
        )
        dataset = _with_logarithms(dataset, is_logged, note)
        values = _judged_values(dataset)
    elif is_raw and values.shape[1] > 1 and _is_skewed(values):
        dataset = dataset.noting("Most columns are positive and skewed: consider `log=True`.")
    if options.scale is not None or values.shape[1] < 2:
        return dataset
    if 0 in dataset.recipe.log_floors or (not is_alike and _differ_in_units(values)):
        note = "The columns differ widely in spread, so they are z-scored; `scale` overrides that."
        return dataset.recording(scale="zscore").noting(note)
    return dataset.noting(
        "The columns have like spreads, so they are not scaled; `scale` overrides that."
    )


def _transformed(dataset: Dataset, name: str) -> Dataset:
    with dataset.naming_rows():
        values = read_floats(dataset.data)
        result = dataset.with_values(transformed(name, values, values, dataset.columns))
    note = f"Took {TRANSFORMS[name]}."
    if name == "clr" and (zeros := int((values == 0).sum())):
        note += (
            f" For that, {counted(zeros, 'zero')} became half of the column's least value above 0."
        )
    return result.recording(transform=name).noting(note)


def _with_logarithms(dataset: Dataset, is_logged: Flags | None, note: str) -> Dataset:
    with dataset.naming_rows():
        values = read_floats(dataset.data)
        is_logged = np.ones(values.shape[1], np.bool_) if is_logged is None else is_logged
        if (is_faulty := (values <= 0) & is_logged).any():
            row, column = np.argwhere(is_faulty)[0].tolist()
            raise InputError(
                f"`log` needs values above 0, but {dataset.columns[column]!r} is "
                f"{values[row, column]:g} in row {row}. Leave the column out, or mend the value.",
                row,
            )
    floors = tuple((values.min(axis=0) * is_logged + 0.0).tolist())
    return dataset.with_values(logarithms(values, floors)).recording(log_floors=floors).noting(note)


def _judged_values(dataset: Dataset) -> Floats:
    is_table = isinstance(dataset.data, dict)
    if dataset.weights is not None:  # As if each row were repeated.
        ends, count = dataset.weights.cumsum(), _JUDGED_CELLS // len(dataset.columns)
        step = ends[-1] // count + 1 if ends[-1] >= len(ends) else ends[-1] / len(ends)
        rows = ends.searchsorted(np.arange(0, ends[-1], step), "right")
        return dataset.values()[rows.clip(max=len(ends) - 1)]
    n = len(dataset.used if is_table else dataset.data)
    step = n * len(dataset.columns) // _JUDGED_CELLS + 1
    if is_table:
        return np.array([column[::step] for column in dataset.data.values()], float).T
    return np.array(dataset.data[::step], float)


def _need_logarithms(dataset: Dataset, values: Floats) -> Flags:
    if len(values) < 10:
        return np.zeros(values.shape[1], np.bool_)
    positive = np.where(values > 0, values, np.nan)
    positive[0, (values > 0).mean(axis=0) < 0.9] = 1  # So that no column is empty.
    low, middle, high = np.nanquantile(positive, [0.025, 0.5, 0.975], axis=0, method="nearest")
    spread = np.minimum(high / low / _POWERS_SPANNED, high / middle / _TAIL)
    is_spread = spread > 1
    if not is_spread.any():
        return is_spread
    has_logarithm = read_floats(dataset.data).min(axis=0) > 0  # Only a sample was judged.
    # Counts of one kind must stay on one scale, even if some spread a little less or hold a 0.
    is_count = (spread > 1 / 2) & (values == np.rint(values)).all(axis=0)
    are_counts_logged = is_spread[is_count].any() and has_logarithm[is_count].all()
    return np.where(is_count, are_counts_logged, is_spread & has_logarithm)


def _are_coordinates(names: tuple[str, ...]) -> bool:
    return len(names) > 1 and all(
        n.casefold() in _AXES or LATITUDE.fullmatch(n) or LONGITUDE.fullmatch(n) for n in names
    )


def _is_signal(names: tuple[str, ...], values: Floats) -> bool:
    """Recognise spectra and images: numbered columns, of which each follows the one before."""
    if len(series_of(list(names))) < len(names) or len(values) < 3:
        return False
    numbers = [float(re.findall(r"\d+(?:\.\d+)?", name)[-1]) for name in names]
    centred = (values - values.mean(axis=0))[:, np.argsort(numbers, kind="stable")]
    sizes = np.linalg.norm(centred, axis=0)
    products, scales = (centred[:, 1:] * centred[:, :-1]).sum(axis=0), sizes[1:] * sizes[:-1]
    return bool(scales.any() and np.median(products[scales > 0] / scales[scales > 0]) > 0.5)


def _differ_in_units(values: Floats) -> bool:
    low, high = np.quantile(values, [0.01, 0.99], axis=0, method="nearest")
    spreads = np.sort((high - low)[high > low])
    if len(spreads) < 2:
        return False
    last = len(spreads) - 1
    ratio = max(spreads[last] / spreads[last // 2], spreads[last - last // 4] / spreads[last // 4])
    if ratio > _UNLIKE or values.shape[1] > _FEW_COLUMNS:
        return bool(ratio > _UNLIKE)
    # Spreads that differ less still show other units, if the values' sizes differ as much.
    are_unlike_in_size = low.min() > 0 and high.max() > _UNLIKE * high.min()
    return bool(spreads[last] > (0.8 if are_unlike_in_size else 2) * _UNLIKE * spreads[0])


def _is_skewed(values: Floats) -> bool:
    if values.min() <= 0 or len(values) < 30:
        return False
    low, middle, high = np.quantile(values, [0.01, 0.5, 0.99], axis=0)
    return bool(((high - middle > 3 * (middle - low)) & (high > 3 * low)).mean() >= 0.5)
