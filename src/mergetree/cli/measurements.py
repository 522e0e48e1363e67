"""A table whose rows are points."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from mergetree.cli.dataset import Dataset
from mergetree.cli.options import Reading
from mergetree.cli.terminal import counted, listed
from mergetree.errors import InputError
from mergetree.space.sphere import LATITUDE, LONGITUDE, names_places
from mergetree.tables.columns import Labelling, choose_columns
from mergetree.tables.table import Table
from mergetree.tables.totals import computed_rows
from mergetree.tables.values import exact_columns, read_with_mark


def read_measurements(path: Path, table: Table, reading: Reading, labelling: Labelling) -> Dataset:
    """Take the columns of numbers, and the rows that have all of them."""
    columns, left_out = choose_columns(table, reading.columns, reading.exclude, labelling)
    if reading.metric == "haversine" and not reading.columns:
        columns, left_out = _coordinates(table, columns, left_out)
    values, decimal = read_with_mark(table, columns)
    table = replace(table, decimal=decimal)
    names = tuple(table.names[column] for column in columns)
    missing = np.isnan(values)
    used = np.flatnonzero(~missing.any(axis=1))
    gaps = missing[table.is_record].sum(axis=0)
    worst = listed([f"{names[c]} ({gaps[c]:,})" for c in np.argsort(-gaps) if gaps[c]], 4)
    if not len(used):
        raise InputError(
            f"No rows are left: each has a missing value (NaN or empty), in {worst}. "
            "Leave such a column out with --exclude."
        )
    notes = table.notes
    if any(name.casefold() in ("smiles", "canonical_smiles") for name in left_out):
        notes += ("To compare the molecules themselves, name their column with --smiles.",)
    if gaps.any():
        incomplete = counted(int(table.is_record.sum()) - len(used), "row")
        notes += (f"Left out {incomplete} with missing values, in {worst}.",)
    if sums := computed_rows(table.cells, table.is_record, values):
        notes += (f"Left out as a summary of other rows: {listed([*map(table.place, sums)])}.",)
        used = np.setdiff1d(used, sums)
    only_gap = missing[table.is_record & (missing.sum(axis=1) == 1)].sum(axis=0)
    if only_gap.max() > len(used):
        warnings.warn(
            f"The sparse column {names[only_gap.argmax()]!r} costs most of the rows. With "
            f"--exclude, {len(used) + only_gap.max():,} rows are used and not {len(used):,}.",
            stacklevel=1,
        )
    if not reading.metric and names_places(names):
        notes += ("These look like places: cluster --metric haversine measures them in km.",)
    data = exact_columns(table, columns, used, values[used])
    metric = reading.metric or "euclidean"
    return Dataset(path, data, len(table), used, metric, None, None, table, names, left_out, notes)


def _coordinates(
    table: Table, columns: list[int], left_out: dict[str, str]
) -> tuple[list[int], dict[str, str]]:
    """Find latitude and longitude by name."""
    latitudes = [column for column in columns if LATITUDE.fullmatch(table.names[column])]
    longitudes = [column for column in columns if LONGITUDE.fullmatch(table.names[column])]
    if len(latitudes) != 1 or len(longitudes) != 1 or latitudes == longitudes:
        return columns, left_out
    pair = latitudes + longitudes
    return pair, left_out | {table.names[c]: "not a coordinate" for c in columns if c not in pair}
