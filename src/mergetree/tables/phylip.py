"""Read a PHYLIP distance matrix: the number of samples, then each one's name and distances."""

import re
from collections.abc import Callable
from functools import partial

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array, Floats
from mergetree.runtime.memory import require_memory
from mergetree.tables.assembly import distinct_names
from mergetree.tables.cells import TEXT, is_number
from mergetree.tables.table import Column, Kind, Table

_START = re.compile(
    r"\s*(\d{1,9})[ \t]*[\r\n]+[^\r\n]+[\r\n]+[^\r\n]*\S[ \t]+[-\d.]"
    r"|\s*(\d{1,9})[ \t]*[\r\n]+\S+[ \t]+[-\d.]"
)
_STRICT_NAME = 10
# The places of row i's distances among n: a square, and triangles with and without the diagonal.
_SHAPES: tuple[Callable[[int, int], range], ...] = (
    lambda i, n: range(n),
    lambda i, n: range(i + 1),
    lambda i, n: range(i),
    lambda i, n: range(i + 1, n),
)


def read_phylip(text: str) -> Table | None:
    """Give the matrix with its names on both sides, if the text is one. A triangle has gaps."""
    if not _START.match(text):
        return None
    (_, first), *lines = [(k, line) for k, line in enumerate(text.splitlines(), 1) if line.strip()]
    n = int(first)
    if n < 2 or len(lines) < n:
        return None
    if len(lines) > n:
        lines = _unwrapped(lines)
    if len(lines) != n:
        return None
    require_memory(16 * n * n, f"A matrix of {n:,} rows")
    for shape in _SHAPES:
        if found := _read_shape([line for _, line in lines], shape):
            names, values = found
            columns = [Column(Kind.NUMBER, partial(_shown, each), each) for each in values.T]
            titles, stub = ["", *names], Column(Kind.TEXT, partial(np.array, names, TEXT))
            is_record, numbers = np.ones(n, np.bool_), np.array([k for k, _ in lines])
            return Table(
                distinct_names(titles), tuple(titles), (stub, *columns), is_record, numbers
            )
    if is_number(lines[-1][1].split()[0]):
        return None  # Points, under their count.
    if len({len(line.split()) for _, line in lines}) == 1 and len(lines[0][1].split()) <= n:
        return None
    raise InputError(
        f"This starts as a PHYLIP matrix of {n:,} samples, but its rows make neither a square "
        "nor a triangle of numbers."
    )


def _unwrapped(lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """A long row goes on in lines that start with a blank."""
    rows: list[tuple[int, list[str]]] = []
    for number, line in lines:
        if rows and line[0].isspace() and is_number(line.split()[0]):
            rows[-1][1].append(line)
        else:
            rows.append((number, [line]))
    return [(number, " ".join(parts)) for number, parts in rows]


def _read_shape(
    lines: list[str], shape: Callable[[int, int], range]
) -> tuple[list[str], Floats] | None:
    n, names = len(lines), []
    values = np.full((n, n), np.nan)
    for row, line in enumerate(lines):
        places = shape(row, n)
        name, *cells = line.strip().rsplit(None, len(places))
        if len(cells) < len(places):  # A name of the full length needs no blank after it.
            name, cells = line[:_STRICT_NAME], line[_STRICT_NAME:].split()
        try:
            values[row, places.start : places.stop] = np.array(cells, float).reshape(len(places))
        except ValueError:
            return None
        names.append(name.strip())
    # A name that ends in a number could pass for the start of a longer row, but for the diagonal.
    return None if np.nan_to_num(values.diagonal()).std() > 1e-3 else (names, values)


def _shown(values: Floats) -> Array:
    return np.where(np.isnan(values), "", values.astype(TEXT))
