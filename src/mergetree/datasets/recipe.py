"""The record of what was chosen for a table. It holds no rows, and is what a model saves."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from mergetree.datasets.formats import NUMERIC, ColumnFormat
from mergetree.datasets.roles import WITHHELD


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
    embeds_pieces: bool = False
    """Whether a long text is embedded whole. Models that were saved without this cut it short."""
    representation: str | None = None
    """Which of an AnnData object's matrices is measured."""
    basis: str | None = None
    """A digest of its genes or principal components, by which others are told from them."""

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


GIVEN = Recipe("precomputed")
"""Distances that the user gives need no recipe."""
