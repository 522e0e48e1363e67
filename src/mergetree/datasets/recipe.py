"""The choices that were made for one table, to apply to the next."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from mergetree.datasets.advice import advising, notes_of
from mergetree.datasets.categories import read_category
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.gaps import ROW_SHARE, gaps_of, subset
from mergetree.datasets.limits import Limits
from mergetree.datasets.measurements import blank_codes, codes_by_column, measured_values, own_names
from mergetree.datasets.molecules import read_molecules
from mergetree.datasets.options import Reading
from mergetree.datasets.reading import open_input
from mergetree.datasets.roles import Role, Roles
from mergetree.datasets.transforms import transformed
from mergetree.errors import InputError
from mergetree.runtime.arrays import Floats
from mergetree.runtime.wording import counted, listed
from mergetree.space.gaps import Donors
from mergetree.space.numbers import as_table, check_finite, is_sparse
from mergetree.tables.table import Table
from mergetree.tables.totals import without_labelled_totals


@dataclass(frozen=True, eq=False)
class Recipe:
    """Which columns are read, as what, and what is done to their values before they are scaled."""

    roles: dict[str, str]
    """Each measured column's role: number, vector, smiles, category, flag or ordered. None of
    them has a name where the rows came as an array."""
    width: int
    left_out: dict[str, str] = field(default_factory=dict)
    orders: dict[str, list[str]] = field(default_factory=dict)
    fills: bool = True
    logged: list[bool] = field(default_factory=list)
    transform: str | None = None
    least: list[float] = field(default_factory=list)
    """Each column's least measured value, which stands for a limit that is not stated."""
    codes: dict[str, list[float]] = field(default_factory=dict)
    """The numbers that marked a missing value, by column."""
    unused: list[int] = field(default_factory=list)
    """The columns of an array that held too little."""
    known: Floats | None = None
    """The fitted rows' numbers as they were read, with their gaps."""

    @property
    def changes_values(self) -> bool:
        """Whether the rows that are measured differ from those that are read."""
        return any(self.logged) or self.transform is not None

    def read(self, given: Any, reading: Reading) -> Dataset:
        """Read the same columns from another input, by name and in any order."""
        if getattr(given, "ndim", 0) == 1 and hasattr(given, "to_dict"):
            given = given.to_dict()
        if type(given) is dict and all(np.ndim(cell) == 0 for cell in given.values()):
            given = {name: [cell] for name, cell in given.items()}  # A single row.
        with advising(can_exclude=False):
            source, opened, reading = open_input(given, reading)
            if isinstance(opened, Table):
                table = without_labelled_totals(replace(opened, decimal=reading.decimal))
                dataset = replace(self._of_table(source, table, reading), whole=table)
            else:
                dataset = self._of_array(source, opened)
        if "smiles" in self.roles.values() or is_sparse(dataset.data):
            return dataset
        if (gaps := gaps_of(dataset)) is None:
            return dataset
        is_placed = (~gaps).mean(axis=1) >= (ROW_SHARE if self.fills else 1)
        if not is_placed.any():
            raise InputError(f"No row of {source} holds enough of the model's columns.")
        if partial := int(gaps[is_placed].any(axis=1).sum()):
            dataset = dataset.noting(
                f"Placed {counted(partial, 'row')} with missing values by what they have."
            )
        if not is_placed.all():
            dataset = dataset.noting(
                f"Left out {counted(int((~is_placed).sum()), 'row')} with too many missing values."
            )
        return subset(replace(dataset, gaps=gaps), np.flatnonzero(is_placed), np.arange(self.width))

    def rows_of(self, dataset: Dataset) -> Any:
        """Give the rows as the model measures them."""
        if dataset.metric == "gower" or not (isinstance(dataset.data, dict) or self.changes_values):
            return dataset.data
        values = dataset.values()
        check_finite(np.nan_to_num(values, posinf=np.inf, neginf=-np.inf), dataset.columns)
        if not self.changes_values:
            return values
        values = self._donors.fill(values) if np.isnan(values).any() else values
        if self.transform:
            return transformed(self.transform, values, self._known_filled, dataset.columns)
        # A value with no logarithm is far below all that were fitted, and that is where it goes.
        positive = np.where(values > 0, values, 1e-6 * self._known_filled.min(axis=0))
        return np.log(positive, values, where=self.logged)

    @cached_property
    def _donors(self) -> Donors:
        assert self.known is not None
        return Donors(self.known)

    @cached_property
    def _known_filled(self) -> Floats:
        assert self.known is not None
        return self._donors.fill(self.known) if np.isnan(self.known).any() else self.known

    def _of_array(self, source: str, given: Any) -> Dataset:
        rows = given.tocsr() if is_sparse(given) else as_table(given)
        # An array has no names, by which a wrong order of its columns would show.
        named = [
            name
            for place, (name, role) in enumerate(self.roles.items())
            if role != "vector" and name != str(place)
        ]
        if named:
            raise InputError(
                f"The model needs the columns {listed(list(self.roles))} by name, and {source} "
                "has no names."
            )
        if rows.shape[1] == self.width + len(self.unused) and self.unused:
            rows = np.delete(rows, self.unused, axis=1)
        if rows.shape[1] != self.width:
            raise InputError(
                f"The model needs {counted(self.width + len(self.unused), 'column')}, and "
                f"{source} has {rows.shape[1]:,}."
            )
        n, columns = rows.shape[0], tuple(map(str, range(self.width)))
        return Dataset(source, rows, n, np.arange(n), columns=columns)

    def _of_table(self, source: str, table: Table, reading: Reading) -> Dataset:
        if "smiles" in self.roles.values():
            (column,) = _find_required(source, table, [reading.smiles or next(iter(self.roles))])
            return read_molecules(source, table, column)
        if not self.roles and len(table.names) != self.width:
            raise InputError(
                f"The model needs {counted(self.width, 'column')}, and {source} has "
                f"{len(table.names):,}."
            )
        roles = self.roles or dict.fromkeys(table.names, "number")
        place = dict(zip(roles, _find_required(source, table, list(roles)), strict=True))
        numeric = [place[name] for name, role in roles.items() if role in ("number", "vector")]
        vectors = [place[name] for name, role in roles.items() if role == "vector"]
        names, values, table, sides = measured_values(table, Roles(numeric, {}, vectors))
        others = {
            name: read_category(table, place[name], role, self.orders.get(name, ()))
            for name, role in roles.items()
            if place[name] not in numeric
        }
        if len(names) + len(others) != self.width:
            raise InputError(
                f"The model needs {self.width:,} numbers in a row, and {source} has {len(names):,}."
            )
        plain = tuple(name for name, role in roles.items() if role == "number")
        new = codes_by_column(plain, values, self.known)
        codes = {name: [*self.codes.get(name, ()), *new.get(name, ())] for name in plain}
        notes = blank_codes(plain, values, codes)
        records = np.flatnonzero(table.is_record)
        values, limits = values[records], None
        if sides is not None:
            limits = Limits.of(values, sides[records], np.array(self.least))
            values = limits.substituted(values)
            notes += limits.notes(names)
        data: dict[str, Any] = dict(zip(names, values.T, strict=True))
        return Dataset(
            source,
            data | {name: cells[records] for name, cells in others.items()},
            len(table),
            records,
            table=table,
            columns=(*names, *others),
            notes=(*notes_of(table), *notes),
            labels=own_names(table),
            limits=limits,
        )


def recipe_of(dataset: Dataset, *, fills: bool) -> Recipe:
    """Collect the choices behind a data set."""
    raw = dataset.raw or dataset
    width = len(raw.data) if isinstance(raw.data, dict) else raw.data.shape[1]
    too_few = [name for name, role in raw.columns_left_out.items() if role == Role.TOO_FEW]
    recipe = Recipe(
        raw.roles,
        width,
        raw.columns_left_out,
        {name: list(levels) for name, levels in raw.orders.items()},
        fills and raw.metric != "haversine",
        [bool(floor) for floor in dataset.log_floors],
        dataset.transform,
        codes=raw.codes,
        unused=[] if raw.roles else list(map(int, too_few)),
    )
    is_bits = raw.metric == "jaccard" and not isinstance(raw.data, dict) and raw.gaps is None
    if is_sparse(raw.data) or is_bits:
        return recipe
    count = width - sum(role not in ("number", "vector") for role in raw.roles.values())
    columns = list(raw.data.values())[:count] if isinstance(raw.data, dict) else raw.data.T
    known = np.array(columns, float).reshape(count, len(raw.used)).T
    measured = np.where(raw.limits.sides == 0, known, np.nan) if raw.limits else known
    return replace(recipe, known=known, least=np.fmin.reduce(measured).tolist())


def _find_required(source: str, table: Table, names: list[str]) -> list[int]:
    place = {name.strip().casefold(): k for k, name in enumerate(table.names)}
    place |= table.column_of
    found = [place.get(name, place.get(name.strip().casefold())) for name in names]
    if missing := [repr(name) for name, k in zip(names, found, strict=True) if k is None]:
        raise InputError(
            f"The model needs the column{'s' if len(missing) > 1 else ''} {listed(missing)}, "
            f"which {source} lacks. It has: {listed(table.names)}."
        )
    return [k for k in found if k is not None]
