"""The way from a table to numbers. ``fit`` makes every guess, once, and ``apply`` makes none."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from mergetree.datasets import usable
from mergetree.datasets.advice import hints, notes_of
from mergetree.datasets.columns import find_column, find_columns
from mergetree.datasets.compatibility import refuse_options
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.formats import (
    NUMERIC,
    Cells,
    ColumnFormat,
    completed,
    find_required,
    formats_by_role,
    interpreted,
    read_cells,
)
from mergetree.datasets.molecules import read_molecules
from mergetree.datasets.opening import Input
from mergetree.datasets.options import Labelling, Purpose
from mergetree.datasets.roles import WITHHELD, assign_roles, roles_beside
from mergetree.datasets.rows import own_names
from mergetree.datasets.texts import read_first_texts, read_texts
from mergetree.datasets.transforms import logarithms, transformed
from mergetree.datasets.transposing import transposed
from mergetree.datasets.units import with_chosen_units, with_given_units
from mergetree.datasets.weights import weighted
from mergetree.errors import InputError
from mergetree.runtime.arrays import Floats
from mergetree.runtime.memory import require_memory
from mergetree.runtime.wording import counted, listed
from mergetree.space.filling import Donors
from mergetree.space.numbers import as_table, bytes_to_read, check_finite, is_sparse
from mergetree.tables.table import Kind
from mergetree.tables.values import exact_integers, sample_column


@dataclass(frozen=True, eq=False)
class Recipe:
    """Which columns are read and as what, which rows are usable, and how they are measured."""

    metric: str = "euclidean"
    columns: tuple[str, ...] = ()
    """What is measured, with a name for each number of a vector. An array's go by their places."""
    formats: tuple[ColumnFormat, ...] = ()
    """Of a table's measured columns. An array has none."""
    left_out: dict[str, str] = field(default_factory=dict)
    """The role of each other column."""
    width: int = 0
    """How many columns an array had."""
    decimal: str | None = None
    """The mark for cells that could be read with either."""
    na: tuple[str, ...] = ()
    """The user's marks of a missing value."""
    blanks_are_zeros: bool = False
    fewest_values: int = 0
    """A row with fewer is left out."""
    fills_by_position: bool = False
    """Whether filling hangs on the order of the columns, as in models of format 1."""
    transform: str | None = None
    log_floors: tuple[float, ...] = ()
    """Each column's least value if its logarithm is taken, and 0 if not. Empty if none is."""
    scale: str | None = None
    column_weights: tuple[float, ...] = ()
    """How much each column counts, after scaling. Empty if all count alike."""
    box: tuple[float, ...] = ()
    """The lengths of a periodic box, as they were given."""
    embedder: str | None = None
    """The name or folder of the model that turns a column of text into numbers."""
    embedder_probe: tuple[float, ...] = ()
    """The start of what it makes of one fixed sentence."""
    representation: str | None = None
    """Which of an AnnData object's matrices is measured."""
    basis: str | None = None
    """A digest of its genes or principal components, by which others are told from them."""
    known: Any = None
    """The fitted rows' numbers as they were read, from which missing values are filled."""

    @classmethod
    def fit(cls, given: Input, labelling: Labelling, purpose: Purpose) -> tuple["Recipe", Dataset]:
        """Guess how to read an input. Its own rows come too, so that it is not read again."""
        reading = given.reading
        dataset = _first_reading(given, labelling)
        if reading.text is not None:
            return dataset.recipe, dataset
        if reading.transpose:
            dataset = transposed(dataset, labelling.names)
        if reading.box is not None:  # Lengths are in the columns' units, and a mean means nothing.
            dataset = dataset.recording(box=reading.box)
            purpose = Purpose(missing="drop", chooses_units=False)
        dataset = weighted(dataset, reading.weights)
        dataset = usable.choose(dataset, reading, reading.missing or purpose.missing)
        dataset = usable.keep(dataset.recording(transform=reading.transform))
        if not len(dataset.used):
            raise InputError(f"No rows are left. {dataset.notes[-1]}")
        dataset = dataset.recording(known=_numbers(dataset))
        if purpose.spreads_limits:
            dataset = with_limits_spread(dataset)
        dataset = with_given_units(_filled(dataset), reading)
        if purpose.chooses_units:
            dataset = with_chosen_units(dataset, reading, may_log=purpose.may_log)
        return dataset.recipe, dataset

    def apply(self, given: Input) -> Dataset:
        """Read another input in the same way. Its columns go by name, in any order.

        The result's own recipe holds its numbers as they were read, by which rows are described.
        """
        if self.embedder:
            return self._read(given)
        dataset = usable.keep(self._read(given))
        if not len(dataset.used):
            return dataset
        return self.measurable(dataset).recording(known=_numbers(dataset))

    def read(self, given: Input) -> Dataset:
        """Read all rows as they are written, with nothing filled or transformed."""
        dataset = self._read(given)
        if self.blanks_are_zeros:
            dataset = dataset.with_values(np.nan_to_num(dataset.values(), posinf=np.inf))
        return dataset.recording(known=_numbers(dataset))

    def for_columns(self, names: Sequence[str]) -> "Recipe":
        """Ask of a table only these columns, or only the first if none is named."""
        formats = tuple(each for each in self.formats if each.name in names)
        if self.holds_vectors or len(formats) < len(set(names)) or not self.formats:
            return self
        formats = formats or self.formats[:1]
        return replace(self, formats=formats, columns=tuple(each.name for each in formats))

    @property
    def n_numbers(self) -> int:
        """How many of the columns are numbers. Those come first."""
        return len(self.columns) - sum(each.role not in NUMERIC for each in self.formats)

    @property
    def holds_vectors(self) -> bool:
        """Whether the numbers are those of embeddings, and mean nothing one by one."""
        roles = {each.role for each in self.formats}
        return bool(roles & {"vector", "text"}) and "number" not in roles

    @property
    def holds_molecules(self) -> bool:
        """Whether the rows are fingerprints of SMILES."""
        return any(each.role == "smiles" for each in self.formats)

    def withholds_more_than(self, other: "Recipe") -> bool:
        """Say whether it withholds a column by which the other's clusters may have been named."""
        shown = [each.name for each in other.formats]
        shown += [name for name, role in other.left_out.items() if role not in WITHHELD]
        withheld = {name.casefold() for name, role in self.left_out.items() if role in WITHHELD}
        return not withheld.isdisjoint(map(str.casefold, shown))

    @cached_property
    def donors(self) -> Donors:
        """What fills missing values."""
        return Donors(np.asarray(self.known, float), by_position=self.fills_by_position)

    def measurable(self, dataset: Dataset) -> Dataset:
        """Fill and transform rows that have been read."""
        dataset = _filled(dataset)
        if not (self.transform or self.log_floors):
            return dataset
        with dataset.naming_rows():
            values = dataset.values()
            check_finite(values, self.columns)
            if self.transform:
                return dataset.with_values(
                    transformed(self.transform, values, self._whole, self.columns)
                )
        return dataset.with_values(logarithms(values, self.log_floors))

    @cached_property
    def _whole(self) -> Floats:
        known = np.asarray(self.known, float)
        return self.donors.fill(known) if np.isnan(known).any() else known

    def _read(self, given: Input) -> Dataset:
        reading = given.reading
        if given.whole is None:
            return _of_array(given, self._fitting_array(given.source, given.content), self)
        if self.holds_molecules or self.embedder:
            name = reading.smiles or reading.text or self.formats[0].name
            (column,) = find_required(given.source, given.content, [name])
            return (read_texts if self.embedder else read_molecules)(given, column, self)
        formats = self.formats or self._formats_by_place(given)
        cells = read_cells(given.source, given.content, formats, self.decimal)
        if len(cells.names) == self.n_numbers:  # The numbers of an array or a vector go by place.
            cells = cells._replace(names=self.columns[: self.n_numbers])
        is_whole = set(self.columns) <= {*cells.names, *cells.categories}
        if not is_whole or len(cells.names) > self.width:
            raise InputError(
                f"The model needs {self.n_numbers:,} numbers in a row, and {given.source} has "
                f"{len(cells.names):,}."
            )
        return _of_cells(given, cells, formats, self)

    def _formats_by_place(self, given: Input) -> list[ColumnFormat]:
        """Read a table for a model of an array."""
        names = given.content.names
        if len(names) != len(self.columns):
            raise self._wrong_width(given.source, len(names))
        lows, highs = (
            np.full(len(names), np.nan) if self.known is None else each.reduce(self.known)
            for each in (np.fmin, np.fmax)
        )
        ranges = zip(names, lows.tolist(), highs.tolist(), strict=True)
        return [ColumnFormat(name, least=low, most=high) for name, low, high in ranges]

    def _fitting_array(self, source: str, given: Any) -> Any:
        rows = given.tocsr() if is_sparse(given) else as_table(given)
        # An array has no names, by which a wrong order of its columns would show.
        if any(
            each.role != "vector" and each.name != str(k) for k, each in enumerate(self.formats)
        ):
            names = listed([each.name for each in self.formats])
            raise InputError(
                f"The model needs the columns {names} by name, and {source} has no names."
            )
        if not self.formats and self.columns and rows.shape[1] == self.width > len(self.columns):
            return rows[:, list(map(int, self.columns))]
        if rows.shape[1] != (len(self.columns) or self.width):
            raise self._wrong_width(source, rows.shape[1])
        return rows

    def _wrong_width(self, source: str, width: int) -> InputError:
        return InputError(
            f"The model needs {counted(self.width, 'column')}, and {source} has {width:,}."
        )


GIVEN = Recipe("precomputed")
"""Distances that the user gives need no recipe."""


def _first_reading(given: Input, labelling: Labelling) -> Dataset:
    """Guess each column's role and format, and read all records."""
    reading, table = given.reading, given.content
    recipe = Recipe(reading.metric or "euclidean", na=tuple(reading.na or ()))
    if given.whole is None:
        rows = given.content.tocsr() if is_sparse(given.content) else as_table(given.content)
        columns = () if is_sparse(rows) else tuple(map(str, range(rows.shape[1])))
        return _of_array(given, rows, replace(recipe, columns=columns, width=rows.shape[1]))
    if reading.text is not None:
        return _first_texts(given, recipe)
    if reading.smiles is not None:
        return _first_molecules(given, recipe)
    roles = assign_roles(table, reading, labelling)
    started = formats_by_role(table, roles, reading)
    cells = read_cells(given.source, table, started)
    recipe = replace(
        recipe,
        columns=(*cells.names, *cells.categories),
        formats=completed(started, cells),
        left_out=roles.left_out,
        width=len(cells.names),
        decimal=cells.decimal if reading.decimal or cells.was_in_doubt else None,
    )
    dataset = _of_cells(given, cells, recipe.formats, recipe)
    return dataset.noting(*roles.notes, *hints(table, roles, cells.names, reading))


def _first_molecules(given: Input, recipe: Recipe) -> Dataset:
    reading = given.reading
    if reading.metric not in (None, "jaccard") or reading.columns:
        raise InputError("Molecules are compared by Tanimoto, with no other `metric` or `columns`.")
    refuse_options(reading, "molecules")
    column, recipe = _of_one_column(given, recipe, str(reading.smiles), "smiles")
    dataset = read_molecules(given, column, replace(recipe, metric="jaccard"))
    if not len(dataset.used):
        raise InputError(f"No cell of the column {recipe.columns[0]!r} is a valid SMILES.")
    return dataset


def _first_texts(given: Input, recipe: Recipe) -> Dataset:
    reading = given.reading
    if reading.metric not in (None, "cosine") or reading.columns:
        raise InputError("Texts are compared by cosine, with no other `metric` or `columns`.")
    refuse_options(reading, "text")
    column, recipe = _of_one_column(given, recipe, str(reading.text), "text")
    table = given.content
    kind, numbers = sample_column(table.columns[column], np.flatnonzero(table.is_record))
    if kind not in (Kind.TEXT, Kind.CATEGORY) or len(numbers):
        raise InputError(f"The column {recipe.columns[0]!r} holds no text.")
    return read_first_texts(given, column, replace(recipe, metric="cosine"))


def _of_one_column(given: Input, recipe: Recipe, name: str, role: str) -> tuple[int, Recipe]:
    """Find the column that is measured. All others only describe the rows."""
    table = given.content
    column, excluded = find_column(table, name), find_columns(table, given.reading.exclude)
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
    given: Input, cells: Cells, formats: Sequence[ColumnFormat], recipe: Recipe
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


def _numbers(dataset: Dataset) -> Any:
    """Give the numbers that new rows are filled from. Bits and sparse rows lack none."""
    is_array = not isinstance(dataset.data, dict)
    is_bits = dataset.metric == "jaccard" and is_array and dataset.missing is None
    if is_sparse(dataset.data) or is_bits:
        return None
    return dataset.data if is_array else dataset.values()


def _filled(dataset: Dataset) -> Dataset:
    if dataset.missing is None:
        return dataset
    partial = counted(int(dataset.missing.any(axis=1).sum()), "row")
    where = usable.worst_columns(dataset.missing, dataset.columns)
    how = "compared by the columns that they share"
    if dataset.metric != "gower":
        how = "filled from like rows"
        with dataset.naming_rows():
            values = dataset.values()
            check_finite(np.nan_to_num(values, posinf=np.inf, neginf=-np.inf), dataset.columns)
            if dataset.recipe.known is None:
                raise InputError("The model was fitted on bits, so it cannot fill missing values.")
            dataset = dataset.with_values(dataset.recipe.donors.fill(values))
    return dataset.noting(f"Placed {partial} with missing values, in {where}: {how}.")


def with_limits_spread(dataset: Dataset) -> Dataset:
    """Spread the substitutes for limits, for a method that looks for dense places."""
    if dataset.limits is None:
        return dataset
    return dataset.with_values(dataset.limits.spread(dataset.values())).noting(
        "Those substitutes are spread out from their limit, or their copies would be a cluster."
    )
