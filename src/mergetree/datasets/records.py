"""Read an input's records as they are written: by guessing, or as a recipe says."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mergetree.datasets.advice import hints, notes_of
from mergetree.datasets.columns import find_column, find_columns
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.formats import (
    ColumnFormat,
    WrittenCells,
    completed,
    find_required,
    formats_by_role,
    interpreted,
    read_cells,
)
from mergetree.datasets.inputs import Input
from mergetree.datasets.molecules import read_molecules
from mergetree.datasets.recipe import Recipe
from mergetree.datasets.roles import assign_roles, roles_beside
from mergetree.datasets.rows import own_names
from mergetree.datasets.texts import read_first_texts, read_texts
from mergetree.errors import InputError
from mergetree.options.checks import refuse_options
from mergetree.runtime.memory import require_memory
from mergetree.runtime.wording import counted, listed
from mergetree.space.numbers import as_table, bytes_to_read, is_sparse
from mergetree.tables.table import Kind
from mergetree.tables.values import exact_integers, sample_column


def read_again(recipe: Recipe, given: Input, known: Any = None) -> Dataset:
    """Read the recorded columns, by name. An array's model knows its ranges by its rows."""
    options = given.options
    if given.whole is None:
        return _of_array(given, _fitting_array(recipe, given.source, given.content), recipe)
    if recipe.holds_molecules or recipe.embedder:
        name = options.smiles or options.text or recipe.formats[0].name
        (column,) = find_required(given.source, given.content, [name])
        return (read_texts if recipe.embedder else read_molecules)(given, column, recipe)
    formats = recipe.formats or _formats_by_place(recipe, given, known)
    cells = read_cells(given.source, given.content, formats, recipe.decimal)
    if len(cells.names) == recipe.n_numbers:  # The numbers of an array or a vector go by place.
        cells = cells._replace(names=recipe.columns[: recipe.n_numbers])
    is_whole = set(recipe.columns) <= {*cells.names, *cells.categories}
    if not is_whole or len(cells.names) > recipe.width:
        raise InputError(
            f"The model needs {recipe.n_numbers:,} numbers in a row, and {given.source} has "
            f"{len(cells.names):,}."
        )
    return _of_cells(given, cells, formats, recipe)


def _formats_by_place(recipe: Recipe, given: Input, known: Any) -> list[ColumnFormat]:
    """Read a table for a model of an array."""
    names = given.content.names
    if len(names) != len(recipe.columns):
        raise _wrong_width(recipe, given.source, len(names))
    lows, highs = (
        np.full(len(names), np.nan) if known is None else each.reduce(known)
        for each in (np.fmin, np.fmax)
    )
    ranges = zip(names, lows.tolist(), highs.tolist(), strict=True)
    return [ColumnFormat(name, least=low, most=high) for name, low, high in ranges]


def _fitting_array(recipe: Recipe, source: str, given: Any) -> Any:
    rows = given.tocsr() if is_sparse(given) else as_table(given)
    # An array has no names, by which a wrong order of its columns would show.
    if any(each.role != "vector" and each.name != str(k) for k, each in enumerate(recipe.formats)):
        names = listed([each.name for each in recipe.formats])
        raise InputError(f"The model needs the columns {names} by name, and {source} has no names.")
    if (
        not recipe.formats
        and recipe.columns
        and rows.shape[1] == recipe.width > len(recipe.columns)
    ):
        return rows[:, list(map(int, recipe.columns))]
    if rows.shape[1] != (len(recipe.columns) or recipe.width):
        raise _wrong_width(recipe, source, rows.shape[1])
    return rows


def _wrong_width(recipe: Recipe, source: str, width: int) -> InputError:
    return InputError(
        f"The model needs {counted(recipe.width, 'column')}, and {source} has {width:,}."
    )


def read_first(given: Input) -> Dataset:
    """Guess each column's role and format, and read all records."""
    options, table = given.options, given.content
    recipe = Recipe(options.metric or "euclidean", na=tuple(options.na or ()))
    if given.whole is None:
        rows = given.content.tocsr() if is_sparse(given.content) else as_table(given.content)
        columns = () if is_sparse(rows) else tuple(map(str, range(rows.shape[1])))
        return _of_array(given, rows, replace(recipe, columns=columns, width=rows.shape[1]))
    if options.text is not None:
        return _first_texts(given, recipe)
    if options.smiles is not None:
        return _first_molecules(given, recipe)
    roles = assign_roles(table, options)
    started = formats_by_role(table, roles, options)
    cells = read_cells(given.source, table, started)
    recipe = replace(
        recipe,
        columns=(*cells.names, *cells.categories),
        formats=completed(started, cells),
        left_out=roles.left_out,
        width=len(cells.names),
        decimal=cells.decimal if options.decimal or cells.was_in_doubt else None,
    )
    dataset = _of_cells(given, cells, recipe.formats, recipe)
    return dataset.noting(*roles.notes, *hints(table, roles, cells.names, options))


def _first_molecules(given: Input, recipe: Recipe) -> Dataset:
    options = given.options
    if options.metric not in (None, "jaccard") or options.columns:
        raise InputError("Molecules are compared by Tanimoto, with no other `metric` or `columns`.")
    refuse_options(options, "molecules")
    column, recipe = _of_one_column(given, recipe, str(options.smiles), "smiles")
    dataset = read_molecules(given, column, replace(recipe, metric="jaccard"))
    if not len(dataset.used):
        raise InputError(f"No cell of the column {recipe.columns[0]!r} is a valid SMILES.")
    return dataset


def _first_texts(given: Input, recipe: Recipe) -> Dataset:
    options = given.options
    if options.metric not in (None, "cosine") or options.columns:
        raise InputError("Texts are compared by cosine, with no other `metric` or `columns`.")
    refuse_options(options, "text")
    column, recipe = _of_one_column(given, recipe, str(options.text), "text")
    table = given.content
    kind, numbers = sample_column(table.columns[column], np.flatnonzero(table.is_record))
    if kind not in (Kind.TEXT, Kind.CATEGORY) or len(numbers):
        raise InputError(f"The column {recipe.columns[0]!r} holds no text.")
    return read_first_texts(given, column, replace(recipe, metric="cosine"))


def _of_one_column(given: Input, recipe: Recipe, name: str, role: str) -> tuple[int, Recipe]:
    """Find the column that is measured. All others only describe the rows."""
    table = given.content
    column, excluded = find_column(table, name), find_columns(table, given.options.exclude)
    if column in excluded:
        raise InputError("`exclude` names the column that is measured.")
    name, left_out = table.names[column], roles_beside(table, excluded)
    del left_out[name]
    formats = (ColumnFormat(name, role),)
    return column, replace(recipe, columns=(name,), formats=formats, left_out=left_out)


def _of_array(given: Input, rows: Any, recipe: Recipe) -> Dataset:
    n = rows.shape[0]
    if not is_sparse(rows) and recipe.metric not in ("jaccard", "hamming"):  # Bits are packed.
        require_memory(bytes_to_read(rows), f"Reading {n:,} rows of {given.source}")
    return Dataset(given.source, n, np.arange(n), data=rows, recipe=recipe)


def _of_cells(
    given: Input, cells: WrittenCells, formats: Sequence[ColumnFormat], recipe: Recipe
) -> Dataset:
    table, records = given.content, np.flatnonzero(given.content.is_record)
    values, limits, notes = interpreted(cells, formats)
    data = dict(zip(cells.names, values.T, strict=True)) | cells.categories
    for place, each in enumerate(recipe.formats):
        if each.role == "number" and max(-each.least, each.most) >= 2**53:
            (column,) = find_required(given.source, table, [each.name])
            exact = exact_integers(table.columns[column], records)
            data[cells.names[place]] = data[each.name] if exact is None else exact
    assert given.whole is not None
    measured = set(recipe.columns)
    dataset = Dataset(
        given.source,
        len(table),
        records,
        replace(table, decimal=cells.decimal),
        replace(given.whole, decimal=cells.decimal),
        own_names(table),
        data={name: data[name] for name in recipe.columns},
        recipe=recipe,
        limits=limits
        and limits.take(slice(None), np.array([name in measured for name in cells.names])),
    )
    return dataset.noting(*notes_of(table), *notes)
