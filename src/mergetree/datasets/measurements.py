"""A table whose rows are points."""

import warnings
from dataclasses import replace
from re import Pattern

import numpy as np

from mergetree.datasets.advice import notes_of
from mergetree.datasets.codes import missing_codes
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.options import Labelling, Reading
from mergetree.datasets.roles import Role, Roles, assign_roles, has_row_names
from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.wording import counted, listed
from mergetree.space.sphere import LATITUDE, LONGITUDE, MAP_X, MAP_Y
from mergetree.tables.cells import ERRORS, is_number
from mergetree.tables.table import Kind, Table
from mergetree.tables.totals import computed_rows
from mergetree.tables.values import exact_integers, read_vectors, read_with_mark


def read_measurements(source: str, table: Table, reading: Reading, labelling: Labelling) -> Dataset:
    """Take the columns of numbers, and the rows that have all of them."""
    roles, notes = assign_roles(table, reading, labelling), list(notes_of(table))
    if reading.metric == "haversine":
        roles = _as_coordinates(table, roles, notes, is_asked=bool(reading.columns))
    names, values, table = measured_values(table, roles)
    plain = [column for column in roles.used if column not in roles.vectors]
    notes += _blank_missing_codes(names, values[:, : len(plain)])
    used = _complete_rows(table, plain, names, values, notes)
    if sums := computed_rows(table, values):
        notes.append(f"Left out as a summary of other rows: {listed([*map(table.place, sums)])}.")
        used = np.setdiff1d(used, sums)
    if any(name.casefold() in ("smiles", "canonical_smiles") for name in roles.left_out):
        notes.append("To compare the molecules themselves, name their column with `smiles`.")
    if not reading.metric and _pair(names, LATITUDE, LONGITUDE) and len(names) <= 3:
        notes.append("These look like places: `metric='haversine'` measures them in km.")
    values = values if len(used) == len(values) else values[used]
    data = dict(zip(names, values.T, strict=True))
    for place in np.flatnonzero(
        np.maximum(values.max(axis=0), -values.min(axis=0))[: len(plain)] >= 2**53
    ):
        if (exact := exact_integers(table.columns[plain[place]], used)) is not None:
            data[names[place]] = exact
    return Dataset(
        source,
        data,
        len(table),
        used,
        reading.metric or "euclidean",
        table=table,
        columns=names,
        columns_left_out=roles.left_out,
        notes=tuple(notes),
        labels=own_names(table),
        holds_vectors=bool(roles.vectors) and not plain,
    )


def measured_values(table: Table, roles: Roles) -> tuple[tuple[str, ...], Floats, Table]:
    """Read the columns, vectors last. The table comes back with its decimal mark."""
    plain = [column for column in roles.used if column not in roles.vectors]
    (values, decimal), names = (
        read_with_mark(table, plain),
        [table.names[column] for column in plain],
    )
    for column in roles.vectors:
        vectors = read_vectors(table, column)
        values = np.hstack([values, vectors])
        names += [f"{table.names[column]}_{place}" for place in range(vectors.shape[1])]
    return tuple(names), values, replace(table, decimal=decimal)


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


def _blank_missing_codes(names: tuple[str, ...], values: Floats) -> list[str]:
    extremes = np.maximum(np.fmax.reduce(values), -np.fmin.reduce(values))
    found: dict[float, list[str]] = {}
    for place in np.flatnonzero(extremes >= 99):
        for code in missing_codes(values[:, place]):
            is_code = values[:, place] == code
            found.setdefault(code, []).append(f"{names[place]} ({is_code.sum():,})")
            values[is_code, place] = np.nan
    return [
        f"Read {code:.10g} as the mark of a missing value, in {listed(columns, 4)}."
        for code, columns in found.items()
    ]


def _complete_rows(
    table: Table, plain: list[int], names: tuple[str, ...], values: Floats, notes: list[str]
) -> Indices:
    missing = np.isnan(values)
    used = np.flatnonzero(~missing.any(axis=1))
    if len(used) == table.is_record.sum():
        return used
    gaps = missing[table.is_record].sum(axis=0)
    worst = listed(
        [f"{names[c]} ({gaps[c]:,})" for c in np.argsort(-gaps, kind="stable") if gaps[c]], 4
    )
    if not len(used):
        raise InputError(
            f"No rows are left: each has a missing value (NaN or empty), in {worst}. "
            "Leave such a column out with `exclude`."
        )
    texts = [(table.columns[c], missing[:, k]) for k, c in enumerate(plain) if gaps[k]]
    cells = [
        cell.strip()
        for each, is_gap in texts
        if each.kind == Kind.TEXT
        for cell in each.text[is_gap].tolist()
    ]
    if errors := [cell for cell in cells if cell in ERRORS]:
        what = f"{counted(len(errors), 'cell')} with a spreadsheet's error"
        notes.append(f"Read {what} ({listed(sorted(set(errors)))}) as missing.")
    notes.append(
        f"Left out {counted(int(table.is_record.sum()) - len(used), 'row')} with missing "
        f"values, in {worst}."
    )
    only_gap = missing[table.is_record & (missing.sum(axis=1) == 1)].sum(axis=0)
    if only_gap.max() > len(used):
        warnings.warn(
            f"The sparse column {names[only_gap.argmax()]!r} costs most of the rows. With "
            f"`exclude`, {len(used) + only_gap.max():,} rows are used and not {len(used):,}.",
            stacklevel=1,
        )
    return used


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


def _pair(names: tuple[str, ...], first: Pattern[str], second: Pattern[str]) -> list[int] | None:
    firsts, seconds = (
        [k for k, name in enumerate(names) if each.fullmatch(name)] for each in (first, second)
    )
    return firsts + seconds if len(firsts) == len(seconds) == 1 and firsts != seconds else None
