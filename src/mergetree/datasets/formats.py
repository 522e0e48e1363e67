"""How each measured column is written: guessed from one table, and then used to read any."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mergetree.datasets.categories import orders_of, read_category
from mergetree.datasets.codes import is_named_code, is_nines, missing_codes
from mergetree.datasets.limits import Limits, has_negative_limits
from mergetree.datasets.roles import Roles
from mergetree.errors import InputError
from mergetree.options.table import Options
from mergetree.runtime.arrays import Array, Floats
from mergetree.runtime.missing import ERRORS
from mergetree.runtime.wording import counted, listed
from mergetree.tables.limits import BELOW, split_limits
from mergetree.tables.table import Kind, Table
from mergetree.tables.values import read_numbers, read_vectors, sample_column

NUMERIC = ("number", "vector")


@dataclass(frozen=True)
class ColumnFormat:
    """All that is needed to read a column's cells without a guess."""

    name: str
    role: str = "number"
    """Or vector, smiles, text, category, flag or ordered."""
    unit: str | None = None
    """What follows or leads each number, such as mm. It is empty for none, and None if unknown."""
    levels: tuple[str, ...] = ()
    """Of an ordered category."""
    codes: tuple[float, ...] = ()
    """The numbers that mark a missing value."""
    has_negative_limits: bool = False
    """Whether -0.5 stands for <0.5."""
    least: float = np.nan
    """The least measured value, which also stands for a limit that is not stated."""
    most: float = np.nan


class WrittenCells(NamedTuple):
    """The records' cells as they are written: numbers first, then vectors, then categories."""

    names: tuple[str, ...]
    values: Floats
    sides: Array | None
    """If any cell gives a limit and not a value, the side on which each lies."""
    categories: dict[str, Array]
    units: list[str]
    decimal: str | None
    """The decimal mark that the table showed."""
    was_in_doubt: bool
    """Whether some column could have been read with either mark."""
    notes: list[str]


def formats_by_role(table: Table, roles: Roles, options: Options) -> list[ColumnFormat]:
    """Start a format for each measured column. Only Gower's distance measures categories."""
    orders = orders_of(table, options.ordered)
    formats = []
    for column in roles.used:
        role = "vector" if column in roles.vectors else "number"
        if options.metric == "gower" and role == "number":
            role = "ordered" if column in orders else _role_under_gower(table, column, roles)
        levels = orders[column] if role == "ordered" else ()
        formats.append(ColumnFormat(table.names[column], role, levels=levels))
    return sorted(formats, key=lambda each: (each.role != "number", each.role != "vector"))


def _role_under_gower(table: Table, column: int, roles: Roles) -> str:
    kind, numbers = sample_column(table.columns[column], np.flatnonzero(table.is_record))
    numbers = numbers[~np.isnan(numbers)]
    if kind == Kind.BOOLEAN:
        return "flag"
    is_coded = not len(numbers) or is_named_code(table.names[column], numbers)
    return "category" if column in roles.categories and is_coded else "number"


def read_cells(
    source: str, table: Table, formats: Sequence[ColumnFormat], usual_mark: str | None = None
) -> WrittenCells:
    """Read the columns of these formats, by name. The usual decimal mark settles a doubt."""
    places = find_required(source, table, [each.name for each in formats])
    pairs = list(zip(formats, places, strict=True))
    plain = [place for each, place in pairs if each.role == "number"]
    limited = {place: found for place in plain if (found := split_limits(table.columns[place]))}
    bare = tuple(limited[k][0] if k in limited else each for k, each in enumerate(table.columns))
    units = [each.unit for each in formats if each.role == "number"]
    numbers = read_numbers(replace(table, columns=bare), plain, units, usual_mark)
    values = numbers.values
    names = [each.name for each in formats if each.role == "number"]
    for each, place in pairs:
        if each.role == "vector":
            vectors = read_vectors(table, place)
            values = np.hstack([values, vectors])
            names += [f"{each.name}_{k}" for k in range(vectors.shape[1])]
    records = slice(None) if table.is_record.all() else table.is_record
    sides = np.zeros(values.shape, np.int8) if limited else None
    for place, (_, side) in limited.items():
        assert sides is not None
        sides[:, plain.index(place)] = side
    categories = {
        each.name: read_category(table, place, each.role, each.levels)[records]
        for each, place in pairs
        if each.role not in NUMERIC
    }
    return WrittenCells(
        tuple(names),
        values[records],
        None if sides is None else sides[records],
        categories,
        *numbers[1:],
        _spreadsheet_errors(table, plain, values),
    )


def completed(formats: Sequence[ColumnFormat], cells: WrittenCells) -> tuple[ColumnFormat, ...]:
    """Guess from the numbers which of them are marks, and record the range of the rest."""
    count = len(cells.units)
    measured = cells.values[:, :count]
    if cells.sides is not None:
        measured = np.where(cells.sides[:, :count] == 0, measured, np.nan)
    lows, highs = np.fmin.reduce(measured).tolist(), np.fmax.reduce(measured).tolist()
    found = []
    for place, (each, unit) in enumerate(zip(formats, cells.units, strict=False)):
        values, low, high = measured[:, place], lows[place], highs[place]
        codes = missing_codes(values) if max(-low, high) >= 99 else ()
        if codes:
            values = values[~np.isin(values, codes)]
            low, high = float(np.nanmin(values)), float(np.nanmax(values))
        if is_censored := low < 0 < high and has_negative_limits(values):
            low = float(values[values > 0].min())
        found.append(ColumnFormat(each.name, each.role, unit, (), codes, is_censored, low, high))
    return (*found, *formats[count:])


def interpreted(
    cells: WrittenCells, formats: Sequence[ColumnFormat]
) -> tuple[Floats, Limits | None, list[str]]:
    """Turn the marks of a missing value into NaN, and limits into their substitutes."""
    values, sides = cells.values, cells.sides
    numbers = formats[: len(cells.units)]
    notes = [*_blank_codes(values, numbers), *cells.notes]
    censored = [place for place, each in enumerate(numbers) if each.has_negative_limits]
    if censored:
        sides = np.zeros(values.shape, np.int8) if sides is None else sides
        sides[:, censored] = np.where(values[:, censored] < 0, BELOW, sides[:, censored])
        values[:, censored] = np.abs(values[:, censored])
        names = listed([numbers[place].name for place in censored], 4)
        notes.append(f"Read negative values as minus a limit of detection, in {names}.")
    if sides is None or not sides.any():
        return values, None, notes
    least = np.full(values.shape[1], np.nan)
    least[: len(numbers)] = [each.least for each in numbers]
    limits = Limits.of(values, sides, least)
    return limits.substituted(values), limits, notes


def _blank_codes(values: Floats, formats: Sequence[ColumnFormat]) -> list[str]:
    """Blank the recorded codes, and any other such as -999 far outside the recorded range."""
    found: dict[float, list[str]] = {}
    lows, highs = (each.reduce(values[:, : len(formats)]) for each in (np.fmin, np.fmax))
    for place, each in enumerate(formats):
        if not (lows[place] < each.least or highs[place] > each.most):
            continue
        column, reach = values[:, place], 3 * (each.most - each.least)
        floor = max(each.least - reach, 0) if each.least >= 0 else each.least - reach
        strange = np.unique(column[(column < floor) | (column > each.most + reach)])
        for code in sorted({*each.codes, *filter(is_nines, strange.tolist())}):
            if (is_code := column == code).any():
                found.setdefault(code, []).append(f"{each.name} ({is_code.sum():,})")
                column[is_code] = np.nan
    return [
        f"Read {code:.10g} as the mark of a missing value, in {listed(columns, 4)}."
        for code, columns in found.items()
    ]


def _spreadsheet_errors(table: Table, plain: list[int], values: Floats) -> list[str]:
    is_missing = np.isnan(values)
    errors = [
        cell.strip()
        for place in np.flatnonzero(is_missing[table.is_record, : len(plain)].any(axis=0))
        if table.columns[plain[place]].kind == Kind.TEXT
        for cell in table.columns[plain[place]].cells(np.flatnonzero(is_missing[:, place])).tolist()
        if cell.strip() in ERRORS
    ]
    what = f"{counted(len(errors), 'cell')} with a spreadsheet's error"
    return [f"Read {what} ({listed(sorted(set(errors)))}) as missing."] if errors else []


def find_required(source: str, table: Table, names: list[str]) -> list[int]:
    """Find columns by their names, in any letter case."""
    place = {name.strip().casefold(): k for k, name in enumerate(table.names)} | table.column_of
    found = [place.get(name, place.get(name.strip().casefold())) for name in names]
    if lacking := [repr(name) for name, k in zip(names, found, strict=True) if k is None]:
        raise InputError(
            f"The model needs the column{'s' if len(lacking) > 1 else ''} {listed(lacking)}, "
            f"which {source} lacks. It has: {listed(table.names)}."
        )
    return [k for k in found if k is not None]
