"""A table of pairs: two columns of names, and one of the distance or similarity between them."""

import re

import numpy as np

from mergetree.datasets.advice import notes_of
from mergetree.datasets.codes import are_whole
from mergetree.datasets.columns import find_columns, has_row_names
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.recipe import GIVEN
from mergetree.datasets.similarities import (
    DISTANCES,
    SIMILARITIES,
    as_distances,
    ask_which,
    kind_by_name,
)
from mergetree.errors import InputError
from mergetree.options.table import Options
from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.wording import counted
from mergetree.tables.cells import TEXT
from mergetree.tables.table import Kind, Table
from mergetree.tables.values import read_columns, sample_column

_ENDS = (["source", "target"], ["from", "to"])
_NAMED_ENDS = re.compile(
    r"(node|id|name|item|mol(?:ecule)?|compound|gene|genome|protein|seq|sample)"
    r"[_ .]?[1ai],\1[_ .]?[2bj]|query,(hit|subject|target|ref(erence)?)"
)
_JUDGED_ROWS = 2000


def read_pairs(source: str, table: Table, options: Options) -> Dataset | None:
    """Read the table as a graph, if the options, the header or the names in it say so."""
    rows, is_told = np.flatnonzero(table.is_record), bool(options.metric or options.values)
    excluded = find_columns(table, options.exclude)
    if has_row_names(table):
        excluded.append(0)
    others = [column for column in range(len(table.names)) if column not in excluded]
    columns = find_columns(table, options.columns) or others
    has_ends = [table.names[column].casefold() for column in columns[:2]] in _ENDS
    is_evident = len(columns) >= 3 and _has_named_ends(table, columns, rows)
    is_evident = is_evident or (len(columns) == 3 and _has_numbered_ends(table, columns, rows))
    if not (is_told or has_ends or is_evident):
        return None
    if len(columns) != 3 and not is_evident:
        raise InputError(
            f"Distances must be a square matrix or a list of edges, but the table has "
            f"{counted(len(rows), 'row')} and {len(columns)} columns. For edges, name the two ends "
            "and the distance in `columns`. For points, give another `metric`."
        )
    name, values = table.names[columns[2]], read_columns(table, [columns[2]])[rows, 0]
    labels, ends = _ends(table, columns, rows)
    kind = options.values or _kind(name, values[ends[:, 0] == ends[:, 1]], is_told or has_ends)
    note = f"Read as {counted(len(rows), 'edge')} with the {kind} in {name!r}. Each node is a row."
    if kind == SIMILARITIES:
        values, how = as_distances(values)
        note += f" {how}"
    is_faulty = ~(values >= 0) | (labels == "")[ends].any(axis=1)
    if is_faulty.any():
        raise InputError(
            f"The edge in {table.place(rows[is_faulty.argmax()])} needs two nodes and a distance "
            "that is neither missing nor negative."
        )
    if kind == SIMILARITIES:
        ends, values, are_unlike = _averaged(ends, values, len(labels))
        if are_unlike:
            note += " A pair with several values has their mean."
    n, kept = len(labels), _once_each(table, rows, ends, values, len(labels))
    from scipy.sparse import coo_array  # Slow to import, and few files need it.

    graph = coo_array((values[kept], tuple(ends[kept].T)), shape=(n, n))
    notes = (*notes_of(table), note)
    return Dataset(source, n, np.arange(n), own_names=labels, data=graph, recipe=GIVEN, notes=notes)


def _has_named_ends(table: Table, columns: list[int], rows: Indices) -> bool:
    """Say whether two columns draw on the same names, and no pair repeats.

    With more columns than three, the third must also say so: by its name, or by the one value that
    it gives a node with itself.
    """
    sample = rows[:: len(rows) // _JUDGED_ROWS + 1]
    kinds = [sample_column(table.columns[column], sample).kind for column in columns[:3]]
    if kinds != [Kind.TEXT, Kind.TEXT, Kind.NUMBER]:
        return False
    first, second = (table.columns[column].text[rows] for column in columns[:2])
    ours, theirs = set(first.tolist()), set(second.tolist())
    pairs = set(zip(first[:_JUDGED_ROWS].tolist(), second[:_JUDGED_ROWS].tolist(), strict=True))
    is_named, judged = bool(kind_by_name(table.names[columns[2]])), min(len(rows), _JUDGED_ROWS)
    if len(columns) == 3 and is_named and ours & theirs:
        return 2 * len(pairs) > judged
    if 2 * len(ours & theirs) < min(len(ours), len(theirs)) or len(pairs) < 0.9 * judged:
        return False
    if len(columns) == 3:
        return True
    loops = rows[first == second]
    if len(loops) and len(set(sample_column(table.columns[columns[2]], loops).numbers)) == 1:
        return True
    n = len(ours | theirs)
    return 2 * len(rows) >= n * (n - 1) and (is_named or table.header is None)


def _has_numbered_ends(table: Table, columns: list[int], rows: Indices) -> bool:
    """Numbered nodes look like measurements, so it takes the header, or each pair once."""
    first, second, third = (table.names[column].casefold() for column in columns)
    ends = [sample_column(table.columns[column], rows[:_JUDGED_ROWS]) for column in columns[:2]]
    numbers = [values for kind, values in ends if kind == Kind.NUMBER]
    if not all(map(are_whole, numbers)):
        return False
    if kind_by_name(third) == SIMILARITIES:
        values = sample_column(table.columns[columns[2]], rows[:_JUDGED_ROWS]).numbers
        texts = (table.columns[column].cells(rows[:_JUDGED_ROWS]) for column in columns[:2])
        if len(set(zip(*texts, strict=True))) == len(values) and (abs(values) <= 1).all():
            return True
    if kind_by_name(third) is not None and _NAMED_ENDS.fullmatch(f"{first},{second}"):
        return True
    if len(numbers) < 2 or abs(np.sign(numbers[0] - numbers[1]).mean()) != 1:
        return False
    n, pairs = len(np.unique(numbers)), np.unique(np.transpose(numbers), axis=0)
    return n > 4 and len(pairs) == len(numbers[0]) and 2 * len(rows) >= n * (n - 1)


def _ends(table: Table, columns: list[int], rows: Indices) -> tuple[Array, Indices]:
    cells = np.column_stack([np.strings.strip(table.columns[c].text[rows]) for c in columns[:2]])
    number: dict[str, int] = {}
    ends = [number.setdefault(cell, len(number)) for cell in cells.ravel().tolist()]
    return np.array(list(number), TEXT), np.reshape(ends, (-1, 2))


def _kind(name: str, with_itself: Floats, is_declared: bool) -> str:
    """A node's value with itself settles it. Otherwise the name must leave no doubt."""
    if len(with_itself) and np.allclose(with_itself, 0, atol=1e-6):
        return DISTANCES
    if len(with_itself) and any(np.allclose(with_itself, whole, rtol=1e-3) for whole in (1, 100)):
        return SIMILARITIES
    if kind := kind_by_name(name):
        return kind
    if kind is None and is_declared:
        return DISTANCES
    raise ask_which(f"This is a list of pairs, whose values in {name!r}")


def _averaged(ends: Indices, values: Floats, n: int) -> tuple[Indices, Floats, bool]:
    """Programs that align sequences give a pair slightly different values in its two directions."""
    _, first, same = np.unique(np.sort(ends) @ [n, 1], return_index=True, return_inverse=True)
    means = (np.bincount(same, values) / np.bincount(same)).round(12)
    is_pair = ends[first, 0] != ends[first, 1]
    return ends[first][is_pair], means[is_pair], bool((values != values[first][same]).any())


def _once_each(table: Table, rows: Indices, ends: Indices, values: Floats, n: int) -> Indices:
    _, first, same = np.unique(ends @ [n, 1], return_index=True, return_inverse=True)
    if (differs := values != values[first[same]]).any():
        edge = differs.argmax()
        earlier, later = (table.place(rows[place]) for place in (first[same[edge]], edge))
        raise InputError(f"The same edge has different distances in {earlier} and {later}.")
    return first
