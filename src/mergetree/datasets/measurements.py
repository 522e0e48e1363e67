"""A table whose rows are points."""

import re
from collections.abc import Iterator
from dataclasses import replace
from re import Pattern
from typing import NamedTuple

import numpy as np

from mergetree.datasets.advice import notes_of
from mergetree.datasets.categories import orders_of, read_category
from mergetree.datasets.codes import is_named_code, missing_codes
from mergetree.datasets.columns import find_column
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.gaps import subset, with_usable_cells
from mergetree.datasets.limits import Limits
from mergetree.datasets.options import Labelling, Reading
from mergetree.datasets.roles import Role, Roles, assign_roles, has_row_names
from mergetree.datasets.transposing import transposed
from mergetree.runtime.arrays import Array, Floats
from mergetree.runtime.wording import counted, listed
from mergetree.space.sphere import LATITUDE, LONGITUDE, MAP_X, MAP_Y
from mergetree.space.weights import check_weights
from mergetree.tables.cells import ERRORS, is_number
from mergetree.tables.limits import split_limits
from mergetree.tables.table import Kind, Table
from mergetree.tables.totals import computed_rows
from mergetree.tables.values import (
    exact_integers,
    read_columns,
    read_vectors,
    read_with_mark,
    sample_column,
)

_MANY_CATEGORIES = 3
_EASTING = re.compile(r"(?i:x_?coo(rd(inate)?)?|easting)")
_NORTHING = re.compile(r"(?i:y_?coo(rd(inate)?)?|northing)")


def read_measurements(
    source: str, table: Table, whole: Table, reading: Reading, labelling: Labelling
) -> Dataset:
    """Take the columns to measure, and the rows that hold enough of them.

    A row of totals may be labelled in a column that was left out, which only ``whole`` has.
    """
    roles, notes = assign_roles(table, reading, labelling), list(notes_of(table))
    if reading.metric == "haversine":
        roles = _as_coordinates(table, roles, notes, is_asked=bool(reading.columns))
    orders = orders_of(table, reading.ordered)
    kinds = _category_roles(table, roles, orders) if reading.metric == "gower" else {}
    categories = {
        table.names[c]: read_category(table, c, kind, orders.get(c, ()))
        for c, kind in kinds.items()
    }
    numeric = roles._replace(used=[c for c in roles.used if table.names[c] not in categories])
    names, values, table, sides = measured_values(table, numeric)
    plain = [column for column in numeric.used if column not in roles.vectors]
    codes = codes_by_column(names[: len(plain)], values)
    notes += blank_codes(names, values, codes)
    notes += _spreadsheet_errors(table, plain, values)
    records = np.flatnonzero(table.is_record)
    if names and (sums := computed_rows(whole, values)):
        notes.append(f"Left out as a summary of other rows: {listed([*map(table.place, sums)])}.")
        records = np.setdiff1d(records, sums)
    if len(records) < len(table):
        values, sides = values[records], None if sides is None else sides[records]
    limits = None if sides is None else Limits.of(values, sides)
    values = limits.substituted(values) if limits else values
    data: dict[str, Array] = dict(zip(names, values.T, strict=True))
    dataset = Dataset(
        source,
        data | {name: cells[records] for name, cells in categories.items()},
        len(table),
        records,
        reading.metric or "euclidean",
        table=table,
        columns=(*names, *categories),
        columns_left_out=roles.left_out,
        notes=(*notes, *_hints(table, roles, names, reading)),
        labels=own_names(table),
        holds_vectors=bool(roles.vectors) and not plain,
        limits=limits,
        codes=codes,
        roles={table.names[c]: "number" for c in plain}
        | {table.names[c]: "vector" for c in roles.vectors}
        | {table.names[c]: kind for c, kind in kinds.items()},
        orders={table.names[c]: levels for c, levels in orders.items() if c in kinds},
    )
    if reading.transpose:
        return with_usable_cells(transposed(dataset, labelling.names), reading)
    dataset = with_usable_cells(_weighted(dataset, reading.weights), reading)
    is_long = np.fmax.reduce(np.abs(values[:, : len(plain)])) >= 2**53
    for place in np.flatnonzero(is_long):
        exact = exact_integers(table.columns[plain[place]], dataset.used)
        if exact is not None and names[place] in dataset.data:
            dataset.data[names[place]] = exact
    return dataset


class Measured(NamedTuple):
    """Columns as numbers, vectors last, and the table with the decimal mark that they showed."""

    names: tuple[str, ...]
    values: Floats
    table: Table
    sides: Array | None
    """If any cell gives a limit and not a value, the side on which each lies."""


def measured_values(table: Table, roles: Roles) -> Measured:
    """Read the columns."""
    plain = [column for column in roles.used if column not in roles.vectors]
    limited = {c: found for c in plain if (found := split_limits(table.columns[c]))}
    bare = tuple(limited[c][0] if c in limited else each for c, each in enumerate(table.columns))
    values, decimal = read_with_mark(replace(table, columns=bare), plain)
    names = [table.names[column] for column in plain]
    for column in roles.vectors:
        vectors = read_vectors(table, column)
        values = np.hstack([values, vectors])
        names += [f"{table.names[column]}_{place}" for place in range(vectors.shape[1])]
    sides = np.zeros(values.shape, np.int8)
    for column, (_, side) in limited.items():
        sides[:, plain.index(column)] = side
    return Measured(
        tuple(names), values, replace(table, decimal=decimal), sides if limited else None
    )


def _category_roles(
    table: Table, roles: Roles, orders: dict[int, tuple[str, ...]]
) -> dict[int, str]:
    """For Gower's distance, find the columns that are no plain numbers."""
    records, found = np.flatnonzero(table.is_record), {}
    for column in roles.used:
        kind, numbers = sample_column(table.columns[column], records)
        numbers = numbers[numbers == numbers]
        is_coded = not len(numbers) or is_named_code(table.names[column], numbers)
        if column in orders or kind == Kind.BOOLEAN:
            found[column] = "ordered" if column in orders else "flag"
        elif column in roles.categories and is_coded:
            found[column] = "category"
    return found


def _weighted(dataset: Dataset, column: str | None) -> Dataset:
    if column is None or dataset.table is None:
        return dataset
    given = read_columns(dataset.table, [find_column(dataset.table, column)])[dataset.used, 0]
    with dataset.naming_rows():
        dataset = replace(dataset, weights=check_weights(given, len(given)))
    note = f"Each row counts as often as {column!r} says: {given.sum():,.10g} in all."
    if not given.all():
        note += f" Left out {counted(int((given == 0).sum()), 'row')} of weight 0."
    return subset(dataset, np.flatnonzero(given), np.arange(len(dataset.columns))).noting(note)


def _hints(table: Table, roles: Roles, names: tuple[str, ...], reading: Reading) -> Iterator[str]:
    if any(name.casefold() in ("smiles", "canonical_smiles") for name in roles.left_out):
        yield "To compare the molecules themselves, name their column with `smiles`."
    if reading.metric:
        return
    if _pair(names, LATITUDE, LONGITUDE) and len(names) <= 3:
        yield "These look like places: `metric='haversine'` measures them in km."
    if len(roles.categories) >= max(_MANY_CATEGORIES, len(names) / 2):
        categories = listed([table.names[column] for column in roles.categories], 6)
        yield f"The categories in {categories} play no part. `metric='gower'` brings them in."


def own_names(table: Table) -> Array | None:
    """Give the names that the table has for its rows, unless they only count them from 0."""
    if table.row_names is not None:
        return table.row_names.text
    if not has_row_names(table):
        return None
    names = np.strings.strip(table.columns[0].text)
    records = names[table.is_record].tolist()
    is_counting = all(name == str(row) for row, name in enumerate(records))
    is_measured = is_number(records[0]) and "." in records[0]
    return None if is_counting or is_measured or len(set(records)) < 0.9 * len(records) else names


def codes_by_column(
    names: tuple[str, ...], values: Floats, known: Floats | None = None
) -> dict[str, list[float]]:
    """Find the marks of a missing value in the first columns, judged with any known rows too."""
    found, earlier = {}, {} if known is None else dict(enumerate(known.T))
    for place in np.flatnonzero(np.fmax.reduce(np.abs(values[:, : len(names)])) >= 99):
        if codes := missing_codes(values[:, place], earlier.get(int(place))):
            found[names[place]] = codes
    return found


def blank_codes(names: tuple[str, ...], values: Floats, codes: dict[str, list[float]]) -> list[str]:
    """Turn each column's marks of a missing value into NaN, and say so."""
    found: dict[float, list[str]] = {}
    for place, name in enumerate(names):
        for code in codes.get(name, ()):
            if (is_code := values[:, place] == code).any():
                found.setdefault(code, []).append(f"{name} ({is_code.sum():,})")
                values[is_code, place] = np.nan
    return [
        f"Read {code:.10g} as the mark of a missing value, in {listed(columns, 4)}."
        for code, columns in found.items()
    ]


def _spreadsheet_errors(table: Table, plain: list[int], values: Floats) -> list[str]:
    is_gap = np.isnan(values)
    errors = [
        cell.strip()
        for place in np.flatnonzero(is_gap[table.is_record, : len(plain)].any(axis=0))
        if table.columns[plain[place]].kind == Kind.TEXT
        for cell in table.columns[plain[place]].cells(np.flatnonzero(is_gap[:, place])).tolist()
        if cell.strip() in ERRORS
    ]
    what = f"{counted(len(errors), 'cell')} with a spreadsheet's error"
    return [f"Read {what} ({listed(sorted(set(errors)))}) as missing."] if errors else []


def _as_coordinates(table: Table, roles: Roles, notes: list[str], *, is_asked: bool) -> Roles:
    """Find latitude and longitude by name. On a map, y is the latitude."""
    names = tuple(table.names[column] for column in roles.used)
    pair = None if is_asked else _pair(names, LATITUDE, LONGITUDE)
    if not pair and (pair := _pair(names, MAP_Y, MAP_X)):
        notes.append(
            f"Read {names[pair[0]]!r} as the latitude, and {names[pair[1]]!r} as the longitude."
        )
    if not pair:
        return roles
    others = {
        name: str(Role.NOT_COORDINATE) for place, name in enumerate(names) if place not in pair
    }
    return Roles([roles.used[place] for place in pair], roles.left_out | others, [])


def place_columns(names: tuple[str, ...]) -> list[int] | None:
    """Find the columns that go across and up on a map."""
    return _pair(names, LONGITUDE, LATITUDE) or _pair(names, _EASTING, _NORTHING)


def _pair(names: tuple[str, ...], first: Pattern[str], second: Pattern[str]) -> list[int] | None:
    firsts = [k for k, name in enumerate(names) if first.fullmatch(name)]
    seconds = [k for k, name in enumerate(names) if second.fullmatch(name)]
    return firsts + seconds if len(firsts) == len(seconds) == 1 and firsts != seconds else None
