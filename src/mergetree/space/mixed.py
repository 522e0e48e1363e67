"""Rows of numbers, categories and gaps, under Gower's distance as R's ``daisy`` defines it."""

from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, Flags, Floats, Indices, frozen_view
from mergetree.space.categories import categories_of
from mergetree.space.filling import refuse_empty_rows
from mergetree.space.frames import named_columns
from mergetree.space.norms import CAPPED, PLAIN, Norm
from mergetree.space.numbers import as_real, check_finite, check_shape, is_sparse
from mergetree.space.origin import Origin
from mergetree.space.points import Points
from mergetree.space.scaling import Scaling


class Coding(NamedTuple):
    """How a column's cells become numbers: by their place among its levels, if it has any."""

    kind: str
    """``"number"``, ``"ordered"``, ``"category"``, or ``"flag"`` for true and false."""
    levels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Mixed:
    """Each number as a share of its column's range, each category as a code, and NaN for a gap."""

    rows: Floats
    codings: tuple[Coding, ...]
    origin: Origin

    def __len__(self) -> int:
        return len(self.rows)

    def take(self, rows: Indices) -> "Mixed":
        """Keep only these rows."""
        return replace(self, rows=frozen_view(self.rows[rows]))

    def of_columns(self, columns: Indices) -> "Mixed":
        """Keep only these columns."""
        rows = frozen_view(np.ascontiguousarray(self.rows[:, columns]))
        return replace(self, rows=rows, codings=tuple(self.codings[c] for c in columns))

    def as_points(self) -> Points | None:
        """Give the rows to a k-d tree, if every pair is measured over all of the columns."""
        if self.are("flag").any() or np.isnan(self.rows).any():
            return None
        return Points(self.rows, Norm(CAPPED, PLAIN, 0.0, float(len(self.codings))), self.origin)

    def are(self, *kinds: str) -> Flags:
        """Flag the columns of these kinds."""
        return np.array([coding.kind in kinds for coding in self.codings])


class Categories(np.ndarray[Any, Any]):
    """A column of objects whose texts are categories already, and are not read again."""


def make_mixed(data: Any) -> Mixed:
    """Code a frame or an array. Text is a category, and a frame's type says if that is ordered."""
    names, columns = _columns(data)
    codings = tuple(map(_coding, columns, names or map(str, range(len(columns)))))
    values = _coded(columns, codings, names)
    is_ranged = np.array([coding.kind in ("number", "ordered") for coding in codings])
    low, high = np.nan_to_num(np.fmin.reduce(values)), np.nan_to_num(np.fmax.reduce(values))
    low, ranges = low * is_ranged, np.where(is_ranged & (high > low), high / 2 - low / 2, 0.5) * 2
    scaling = Scaling("range", tuple(low.tolist()), tuple(ranges.tolist()))
    origin = Origin("exact", "gower", 1, scaling, len(columns), names)
    return Mixed(frozen_view((values - low) / ranges), codings, origin)


def mixed_like(data: Any, known: Mixed) -> Mixed:
    """Code new rows as the known ones were. A new category differs from all of theirs."""
    names, columns = _columns(data)
    scaling = known.origin.scaling
    if scaling is None or len(columns) != len(known.codings):
        raise InputError(f"Expected {len(known.codings):,} columns, not {len(columns):,}.")
    values = _coded(columns, known.codings, names)
    return replace(known, rows=frozen_view((values - scaling.centre) / scaling.divisor))


def _columns(data: Any) -> tuple[tuple[str, ...], list[Any]]:
    if is_sparse(data):
        raise InputError(
            "Gower's distance needs dense rows. Pass X.toarray() if it fits in memory."
        )
    if named := named_columns(data):
        names, columns = tuple(str(name) for name, _ in named), [column for _, column in named]
    else:
        dtype = getattr(data, "dtype", object)
        table = as_real(data) if np.ma.is_masked(data) else np.asarray(data, dtype)
        if table.ndim not in (1, 2):
            raise InputError(f"Expected rows by columns, but the data have shape {table.shape}.")
        check_shape(table.shape)
        names, columns = (), list(table.reshape(len(table), -1).T)
    if len({len(column) for column in columns}) > 1:
        raise InputError("The columns differ in length. Give each column the same rows.")
    check_shape((len(columns[0]), len(columns)))
    return names, columns


def _cells(column: Any) -> tuple[list[Any], Indices]:
    """List the distinct cells, with None for each way to mark a missing value, and each row's."""
    given = column.to_list() if hasattr(column, "to_list") else list(column)
    if any(issubclass(kind, np.ndarray | list) for kind in set(map(type, given))):
        raise InputError("Gower's distance takes one value in each cell, and not a list of them.")
    # Only texts are put together: True equals 1, and other cells may have no hash.
    number: dict[str | int, int] = {}
    keys = [cell if type(cell) is str else row for row, cell in enumerate(given)]
    places = np.array([number.setdefault(key, len(number)) for key in keys], np.intp)
    cells = [key if isinstance(key, str) else given[key] for key in number]
    cells = [None if str(cell) in ("", "<NA>", "NaT") or cell != cell else cell for cell in cells]
    if isinstance(column, Categories):
        return cells, places
    texts = categories_of([cell for cell in cells if isinstance(cell, str)], _declared(column))
    return [texts[cell] if isinstance(cell, str) else cell for cell in cells], places


def _declared(column: Any) -> list[str]:
    """Give the levels of a categorical type, in pandas or in narwhals."""
    dtype: Any = getattr(column, "dtype", None)
    if hasattr(dtype, "categories"):
        return list(map(_level, dtype.categories))
    return column.drop_nulls().unique().to_list() if type(dtype).__name__ == "Categorical" else []


def _level(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _coding(column: Any, name: str) -> Coding:
    dtype: Any = getattr(column, "dtype", None)
    if getattr(dtype, "kind", "O") in "iuf":
        return Coding("number")
    if getattr(dtype, "ordered", False) or type(dtype).__name__ == "Enum":  # pandas, or narwhals.
        return Coding("ordered", tuple(map(_level, dtype.categories)))
    cells = [cell for cell in _cells(column)[0] if cell is not None]
    kinds = set(map(type, cells))
    if not hasattr(dtype, "categories"):
        if kinds and kinds <= {bool, np.bool_}:
            return Coding("flag")
        if all(issubclass(kind, Real | Decimal) for kind in kinds):
            return Coding("number")
        if not all(issubclass(kind, str) for kind in kinds):
            held = " and ".join(sorted(kind.__name__ for kind in kinds))
            raise InputError(f"The column {name!r} holds {held}. Make it all numbers or all text.")
    return Coding("category", tuple(sorted(set(map(_level, cells)))))


def _coded(columns: list[Any], codings: tuple[Coding, ...], names: tuple[str, ...]) -> Floats:
    values = np.column_stack(list(map(_codes, columns, codings)))
    is_gap = np.isnan(values)
    check_finite(np.where(is_gap, 0, values), names)
    refuse_empty_rows(is_gap)
    return values


def _codes(column: Any, coding: Coding) -> Array:
    if not coding.levels:
        if isinstance(getattr(column, "dtype", None), np.dtype) and column.dtype.kind in "biuf":
            return as_real(column).astype(float)
        cells, places = _cells(column)
        return as_real([np.nan if cell is None else cell for cell in cells]).astype(float)[places]
    cells, places = _cells(column)
    code: dict[str, float] = {level.casefold(): k for k, level in enumerate(coding.levels)}
    code |= {level: place for place, level in enumerate(coding.levels)}
    unknown = len(coding.levels) if coding.kind == "category" else np.nan
    code |= {t: code.get(t.casefold(), unknown) for t in set(map(_level, cells)) - code.keys()}
    return np.array([None if cell is None else code[_level(cell)] for cell in cells], float)[places]
