"""Keep the columns that the user left out from everything but the copy of the input."""

from dataclasses import replace

import numpy as np

from mergetree.datasets.columns import find_columns
from mergetree.options.table import Options
from mergetree.tables.cells import TEXT
from mergetree.tables.table import Column, Kind, Table


def without_left_out(table: Table, options: Options) -> Table:
    """Empty each column that ``exclude`` or ``columns`` leaves out, unless another option names it.

    The columns keep their titles and places, by which options name them.
    """
    left_out = set(find_columns(table, options.exclude))
    if options.columns:
        left_out |= set(range(len(table.names))) - set(find_columns(table, options.columns))
    named = [
        str(name)
        for name in (*options.label_columns, options.weights, options.smiles, options.text)
        if name
    ]
    for name in named if left_out else ():
        left_out -= set(find_columns(table, [name]))
    if not left_out:
        return table
    empty = Column(Kind.EMPTY, lambda: np.full(len(table), "", TEXT))
    columns = tuple(empty if k in left_out else each for k, each in enumerate(table.columns))
    is_index_left_out = any(_is_index(table, table.columns[k]) for k in left_out)
    row_names = None if is_index_left_out else table.row_names
    return replace(table, columns=columns, row_names=row_names, originals=None, arrow=None)


def _is_index(table: Table, column: Column) -> bool:
    """An index may stand among the columns too, as a cell's barcode does."""
    index = table.row_names
    if index is None or column is index:
        return column is index
    return column.kind in (index.kind, Kind.TEXT) and np.array_equal(column.text, index.text)
