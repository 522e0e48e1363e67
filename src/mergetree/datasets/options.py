"""How to read an input and measure its rows. Importing this needs neither NumPy nor Numba."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

ColumnNames: TypeAlias = str | Sequence[str] | None
"""A list of names, or one text with commas between them."""
Box: TypeAlias = str | float | Sequence[float] | None
"""A periodic box's length, or one for each column: as a list, or with commas between them."""


@dataclass(frozen=True)
class Reading:
    """None stands for an option that was not given. ``mergetree.analyze`` describes each."""

    columns: ColumnNames = None
    exclude: ColumnNames = None
    metric: str | None = None
    scale: str | None = None
    log: bool | None = None
    transform: str | None = None
    transpose: bool | None = None
    missing: str | None = None
    ordered: str | None = None
    weights: str | None = None
    metadata: str | None = None
    box: Box = None
    min_samples: int | None = None
    smiles: str | None = None
    text: str | None = None
    embedder: str | None = None
    use_rep: str | None = None
    values: str | None = None
    short: bool | None = None
    sheet: str | None = None
    header: bool | None = None
    encoding: str | None = None
    decimal: str | None = None
    skip: int | None = None
    na: list[str] | None = None


class Labelling(NamedTuple):
    """The columns that the user gave to name the rows, to colour them, and as known classes."""

    names: str | None = None
    colours: str | None = None
    classes: str | None = None


UNLABELLED = Labelling()


class Purpose(NamedTuple):
    """What a command wants done where the user has not said."""

    missing: str = "fill"
    chooses_units: bool = True
    """Whether the metric and the scaling may be chosen. A height is in the columns' own units."""
    may_log: bool = False
    spreads_limits: bool = False
