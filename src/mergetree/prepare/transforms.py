"""Transforms that suit a kind of table: compositions, spectra, skewed values and counts."""

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Floats
from mergetree.space.ranks import ranks_among

TRANSFORMS = {
    "clr": "centred log-ratios",
    "snv": "standard normal variates",
    "rank": "ranks within each column",
    "sqrt": "square roots",
}


def transformed(name: str, values: Floats, known: Floats, columns: tuple[str, ...]) -> Floats:
    """Transform rows. What depends on whole columns is taken from the known rows."""
    if name == "rank":
        return np.column_stack(list(map(ranks_among, values.T, known.T)))
    if name == "snv":
        spreads = values.std(axis=1, ddof=1, keepdims=True) if values.shape[1] > 1 else np.zeros(1)
        if not spreads.all():
            row = int(spreads.argmin())
            raise InputError(
                f"`transform='snv'` needs values that vary, unlike those of row {row}.", row
            )
        return (values - values.mean(axis=1, keepdims=True)) / spreads
    if values.min() < 0:
        row, column = divmod(int((values < 0).argmax()), values.shape[1])
        raise InputError(
            f"`transform={name!r}` needs values of 0 or more, but {columns[column]!r} is "
            f"{values[row, column]:g} in row {row}. Leave the column out, or mend the value.",
            row,
        )
    if name == "sqrt":
        return np.sqrt(values)
    least = np.where(known > 0, known, np.inf).min(axis=0)
    if values.shape[1] < 2 or least.max() == np.inf:
        raise InputError(
            "`transform='clr'` needs two or more parts, each above 0 in some row. "
            f"Leave out {columns[least.argmax()]!r}, or choose another transform."
        )
    logs = np.log(np.where(values > 0, values, least / 2))
    return logs - logs.mean(axis=1, keepdims=True)


def logarithms(values: Floats, floors: tuple[float, ...]) -> Floats:
    """Take logarithms where the floor is above 0. A value with none goes far below its floor."""
    least = np.array(floors)
    positive = np.where(values > 0, values, 1e-6 * least)
    return np.log(positive, values.copy(), where=least > 0)
