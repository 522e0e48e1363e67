"""A table whose rows are points."""

import re
import warnings
from pathlib import Path

import numpy as np

from mergetree.cli.dataset import Dataset
from mergetree.cli.options import Reading
from mergetree.cli.terminal import counted, listed
from mergetree.errors import InputError
from mergetree.tables.columns import choose_columns, exact_columns, read_columns
from mergetree.tables.table import Table
from mergetree.tables.totals import ends_with_sums

LATITUDE = re.compile(r"(.*[\W_]|decimal)?lat(itude)?([\W_].*)?", re.IGNORECASE)
LONGITUDE = re.compile(r"(.*[\W_]|decimal)?(lng|lon|long|longitude)([\W_].*)?", re.IGNORECASE)


def read_measurements(path: Path, table: Table, reading: Reading) -> Dataset:
    """Take the columns of numbers, and the rows that have all of them."""
    columns, left_out = choose_columns(table, reading.columns, reading.exclude)
    if reading.metric == "haversine":
        columns, left_out = _coordinates(table, columns, left_out, bool(reading.columns))
    values = read_columns(table, columns, reading.decimal)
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
    if ends_with_sums(values[used]):
        notes += (f"Left out as the sum of the other rows: {table.place(used[-1])}.",)
        used = used[:-1]
    only_gap = missing[table.is_record & (missing.sum(axis=1) == 1)].sum(axis=0)
    if only_gap.max() > len(used):
        warnings.warn(
            f"The sparse column {names[only_gap.argmax()]!r} costs most of the rows. With "
            f"--exclude, {len(used) + only_gap.max():,} rows are used and not {len(used):,}.",
            stacklevel=1,
        )
    if (
        not reading.metric
        and len(columns) == 2
        and LATITUDE.fullmatch(names[0])
        and LONGITUDE.fullmatch(names[1])
    ):
        notes += ("These look like places: --metric haversine measures them in km.",)
    data = exact_columns(table, columns, used, values[used])
    metric = reading.metric or "euclidean"
    return Dataset(path, data, len(table), used, metric, None, None, table, names, left_out, notes)


def _coordinates(
    table: Table, columns: list[int], left_out: dict[str, str], were_named: bool
) -> tuple[list[int], dict[str, str]]:
    """Find latitude and longitude by name. Swapped columns often stay within range."""
    latitudes = [column for column in columns if LATITUDE.fullmatch(table.names[column])]
    longitudes = [column for column in columns if LONGITUDE.fullmatch(table.names[column])]
    if len(latitudes) != 1 or len(longitudes) != 1 or latitudes == longitudes:
        return columns, left_out
    pair = latitudes + longitudes
    if were_named and columns == pair[::-1]:
        right = ",".join(table.names[column] for column in pair)
        raise InputError(f"The columns look swapped. Latitude comes first: --columns {right}")
    if were_named:
        return columns, left_out
    return pair, left_out | {table.names[c]: "not a coordinate" for c in columns if c not in pair}
