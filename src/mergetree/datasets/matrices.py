"""A table that is a square, or a triangle, of distances or similarities."""

import warnings
from dataclasses import replace

import numpy as np

from mergetree.datasets.advice import notes_of
from mergetree.datasets.codes import is_identifier
from mergetree.datasets.columns import find_columns, has_row_names
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.recipe import GIVEN
from mergetree.datasets.similarities import SIMILARITIES, as_distances
from mergetree.errors import InputError
from mergetree.options.table import Options
from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.space.given import looks_like_distances
from mergetree.tables.cells import TEXT, is_number, is_word
from mergetree.tables.limits import split_limits
from mergetree.tables.table import Kind, Table
from mergetree.tables.values import read_columns, sample_column

_STRAY = 5
"""Rows and columns without a number, such as units and footnotes, are no part of a matrix."""


def is_matrix(values: Array) -> bool:
    """Recognise a square of distances, or of similarities with 1 or 100 on the diagonal."""
    return looks_like_distances(values) or (
        _has_full_diagonal(values) and looks_like_distances(values[0, 0] - values)
    )


def matrix_distances(values: Array, kind: str | None) -> tuple[Array, str]:
    """Give the distances, and the note that says how the matrix was read."""
    note = "Read as a matrix of {}. To read its rows as points, give a `metric`."
    if kind == SIMILARITIES or (kind is None and _has_full_diagonal(values)):
        distances, how = as_distances(values)
        means = _symmetrised(distances)
        if not np.array_equal(means, distances, equal_nan=True):
            how += " Each pair has its two values' mean."
        return means, f"{note.format('similarities')} {how}"
    note = note.format("distances")
    if not kind and values.ndim == 2 and values[0].max() <= 1:
        note += " If they are similarities, give `values='similarities'`."
    return values, note


def _symmetrised(distances: Floats) -> Floats:
    """Programs that align sequences give a pair slightly different values in its two directions."""
    is_square = distances.ndim == 2 and distances.shape[0] == distances.shape[1]
    is_near = is_square and np.allclose(distances, distances.T, rtol=0, atol=0.01)
    return (distances + distances.T) / 2 if is_near else distances


def _has_full_diagonal(values: Array) -> bool:
    if values.ndim != 2 or values.shape[0] != values.shape[1] or values.dtype.kind not in "iuf":
        return False
    return any(
        np.allclose(values.diagonal(), whole, rtol=1e-5) and np.nanmax(values) <= 1.00001 * whole
        for whole in (1, 100)
    )


def warn_of_matrix(metric: str | None) -> None:
    """Warn that distances are about to be clustered as if they were coordinates."""
    warnings.warn(
        f"This looks like a matrix of distances, but `metric={metric!r}` reads its rows as points. "
        "Leave `metric` out to use the distances.",
        stacklevel=1,
    )


def read_matrix(source: str, table: Table, options: Options) -> Dataset | None:
    """Read the table as a matrix, if it is one."""
    used, width = np.flatnonzero(table.is_record), len(table.names)
    is_narrowed = bool(options.columns or options.exclude)
    if not 1 < len(used) <= width + _STRAY or (len(used) < width - _STRAY and not is_narrowed):
        return None
    used = _rows_of_matrix(table, used)
    if len(used) < 2:
        return None
    labels, columns = (None, None) if options.columns else _by_names(table, used)
    if columns is None:
        labels, columns = _by_position(table, used, options)
    elif options.exclude:
        raise InputError("`exclude` does not apply to a labelled matrix of distances.")
    else:
        options = replace(options, metric="precomputed")
    if len(columns) != len(used):
        return None
    table = replace(table, is_record=np.isin(np.arange(len(table)), used))
    is_told = bool(options.metric or options.values)
    if not is_told and any(split_limits(table.columns[c]) for c in columns):
        return None
    values = _filled_in(read_columns(table, columns)[used], options.values)
    if not (is_told or is_matrix(values)):
        return None
    values, note = matrix_distances(values, options.values)
    notes = (*notes_of(table), note)
    return Dataset(
        source, len(table), used, table, None, labels, data=values, recipe=GIVEN, notes=notes
    )


def _rows_of_matrix(table: Table, rows: Indices) -> Indices:
    """Keep the rows with a number, or with a name from the header, as a triangle's first has."""
    header, is_kept = {name.casefold() for name in table.names}, np.zeros(len(rows), np.bool_)
    for column in table.columns:
        rest = rows[~is_kept]
        if column.numbers is not None and column.kind != Kind.VECTOR:
            is_kept[~is_kept] = ~np.isnan(column.numbers[rest])
        if column.kind == Kind.TEXT:
            cells = column.text[rest].tolist()
            belongs = [is_number(cell) or cell.strip().casefold() in header for cell in cells]
            is_kept[np.searchsorted(rows, rest)] |= np.array(belongs, np.bool_)
    return rows if table.row_names else rows[is_kept]


def _by_names(table: Table, used: Indices) -> tuple[Array | None, list[int] | None]:
    """Match the rows' names with the header, which makes the order of the columns irrelevant."""
    texts = (
        k
        for k, each in enumerate(table.columns)
        if each.kind == Kind.TEXT and is_word(each.text[used[-1]])
    )
    key = next(texts, None if table.row_names else 0)
    stub = table.row_names if key is None else table.columns[key]
    assert stub is not None
    labels = np.strings.strip(stub.text)
    titles = [title.strip() for title in table.header or table.names]
    for spell in (str, str.casefold):
        place = {spell(title): column for column, title in enumerate(titles) if column != key}
        columns = [place.get(spell(label), -1) for label in labels[used].tolist()]
        if -1 not in columns and len(set(columns)) == len(used):
            return labels, columns
    # Names that repeat can still stand in the same order on both sides.
    is_alike = labels[used].tolist() == titles[1:] and key == 0
    return (labels, list(range(1, len(titles)))) if is_alike else (None, None)


def _by_position(table: Table, used: Indices, options: Options) -> tuple[Array | None, list[int]]:
    """Take the columns of numbers in their order. The rows' names are beside or above them."""
    excluded = set(find_columns(table, options.exclude))
    kinds = [sample_column(column, used).kind for column in table.columns]
    numeric = [c for c, kind in enumerate(kinds) if kind == Kind.NUMBER]
    columns = [c for c in find_columns(table, options.columns) or numeric if c not in excluded]
    if len(columns) == len(used) + 1 and not options.columns:
        first = table.names[columns[0]]
        if has_row_names(table) or is_identifier(first, np.zeros(1)):
            columns = columns[1:]
    stubs = [
        c for c, kind in enumerate(kinds) if c not in columns and kind in (Kind.TEXT, Kind.NUMBER)
    ]
    if stubs:
        return np.strings.strip(table.columns[stubs[0]].text), columns
    if table.header is None or len(columns) != len(used):
        return None, columns
    labels = np.full(len(table), "", TEXT)
    labels[used] = [table.names[column] for column in columns]
    return labels, columns


def _filled_in(values: Floats, kind: str | None) -> Floats:
    """Complete a matrix of which only one triangle, or no diagonal, was typed."""
    blank, upper = np.isnan(values), ~np.tri(len(values), dtype=bool)
    if blank[upper].all() or blank[upper.T].all():
        values = np.where(blank, values.T, values)
    if blank.diagonal().all():
        with_itself = 0
        if kind == SIMILARITIES:
            with_itself = 100 if np.nanmax(values) > 1 else 1
        np.fill_diagonal(values, with_itself)
    return values
