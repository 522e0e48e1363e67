"""Tables that hold distances: a square matrix, or a list of edges."""

import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from mergetree.cli.dataset import Dataset
from mergetree.cli.options import Reading
from mergetree.cli.terminal import counted
from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, Floats
from mergetree.tables.cells import TEXT, is_number, is_word
from mergetree.tables.columns import choose_columns, find_columns
from mergetree.tables.table import Table
from mergetree.tables.values import read_columns

MATRIX_NOTE = "Read as a matrix of distances. To read its rows as points, give a --metric."
_STRAY_ROWS = 5
"""Rows without a number, such as units and footnotes, are no part of a matrix."""
_ENDS = (["source", "target"], ["from", "to"])


def looks_like_distances(values: Array) -> bool:
    """Recognise a square matrix with a zero diagonal that is symmetric, or is for the most part."""
    if values.ndim != 2 or not 1 < len(values) == values.shape[1] or values.dtype.kind not in "iuf":
        return False
    step = len(values) // 256 + 1
    sample = values[::step, ::step].astype(float)
    size = np.abs(sample[np.isfinite(sample)]).max(initial=0)
    pairs = (sample != 0) | (sample.T != 0)
    mirrored = np.isclose(sample, sample.T, rtol=0.01, atol=0, equal_nan=True)
    is_hollow = (np.abs(sample.diagonal()) <= 1e-3 * size).all()
    return bool(is_hollow and 2 * mirrored[pairs].sum() >= pairs.sum())


def warn_of_matrix(metric: str | None) -> None:
    """Warn that distances are about to be clustered as if they were coordinates."""
    warnings.warn(
        f"This looks like a matrix of distances, but --metric {metric} reads its rows as points. "
        "Leave --metric out to use the distances.",
        stacklevel=1,
    )


def read_matrix(path: Path, table: Table, reading: Reading) -> Dataset | None:
    """Read the table as a matrix of distances, if it is one."""
    used = np.flatnonzero(table.is_record)
    if not 1 < len(used) <= len(table.names) + _STRAY_ROWS:
        return None
    header = [name.casefold() for name in table.names]
    # The first row of a lower triangle has a name and no number.
    used = used[[any(is_number(c) or c.casefold() in header for c in table.cells[r]) for r in used]]
    if len(used) < 2:
        return None
    key = next((c for c, cell in enumerate(table.cells[used[-1]]) if is_word(cell)), 0)
    labels, header[key] = np.strings.strip(table.cells[:, key]), ""
    stub = [label.casefold() for label in labels[used]]
    if is_labelled := not reading.columns and set(stub) <= set(header) - {""}:
        # Matching by name makes the order of the columns irrelevant.
        names = list(table.names) if set(labels[used]) <= set(table.names) else header
        place = {name: column for column, name in enumerate(names) if column != key}
        columns = [place[name] for name in (stub if names is header else labels[used])]
        is_labelled = len(set(columns)) == len(used)
    if not is_labelled:
        columns = choose_columns(table, reading.columns, reading.exclude)[0]
        if len(columns) != len(used):
            return None
    table = replace(table, is_record=np.isin(np.arange(len(table)), used))
    values = _filled_in(read_columns(table, columns)[used])
    if not (is_labelled or reading.metric or looks_like_distances(values)):
        return None
    if is_labelled and reading.exclude:
        raise InputError("--exclude does not apply to a labelled matrix of distances.")
    notes = (*table.notes, MATRIX_NOTE)
    named = None if key in columns else labels
    return Dataset(
        path, values, len(table), used, "precomputed", table=table, notes=notes, labels=named
    )


def _filled_in(values: Floats) -> Floats:
    """Complete a matrix of which only one triangle, or no diagonal, was typed."""
    blank, upper = np.isnan(values), ~np.tri(len(values), dtype=bool)
    if blank[upper].all() or blank[upper.T].all():
        values = np.where(blank, values.T, values)
    if blank.diagonal().all():
        np.fill_diagonal(values, 0)
    return values


def read_edge_list(path: Path, table: Table, reading: Reading) -> Dataset | None:
    """Read two columns of nodes and one of distances, if asked to or if the header says so."""
    columns = find_columns(table, reading.columns) if reading.columns else range(len(table.names))
    names = [table.names[column] for column in columns]
    if not reading.metric and [name.casefold() for name in names[:2]] not in _ENDS:
        return None
    if len(columns) != 3:
        raise InputError(
            f"Distances must be a square matrix or a list of edges, but the table has "
            f"{counted(int(table.is_record.sum()), 'row')} and {len(columns)} columns. For edges, "
            "give --columns SOURCE,TARGET,DISTANCE. For points, give another --metric."
        )
    if "simil" in names[2].casefold():
        raise InputError(f"Edges need distances, not {names[2]!r}. Convert them: 1 - similarity.")
    rows = np.flatnonzero(table.is_record)
    weights = read_columns(table, [columns[2]])[rows, 0]
    cells = np.strings.strip(table.cells[rows][:, columns[:2]])
    for edge in np.flatnonzero(~(weights >= 0) | (cells == "").any(axis=1))[:1]:
        raise InputError(
            f"The edge in {table.place(rows[edge])} needs two nodes and a distance that is "
            "neither missing nor negative."
        )
    number: dict[str, int] = {}
    ends = np.reshape([number.setdefault(cell, len(number)) for cell in cells.flat], (-1, 2))
    _, first, same = np.unique(ends @ [len(number), 1], return_index=True, return_inverse=True)
    for edge in np.flatnonzero(weights != weights[first[same]])[:1]:
        earlier, later = (table.place(rows[place]) for place in (first[same[edge]], edge))
        raise InputError(f"The same edge has different distances in {earlier} and {later}.")
    from scipy.sparse import coo_array  # Slow to import, and few files need it.

    n = len(number)
    graph = coo_array((weights[first], tuple(ends[first].T)), shape=(n, n))
    note = (
        f"Read as {counted(len(rows), 'edge')} with the distance {names[2]!r}. Each node is a row."
    )
    labels, notes = np.array(list(number), TEXT), (*table.notes, note)
    return Dataset(path, graph, n, np.arange(n), "precomputed", notes=notes, labels=labels)
