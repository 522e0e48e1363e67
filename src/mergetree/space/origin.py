"""Where a tree came from."""

from dataclasses import dataclass
from typing import Any

from mergetree.errors import InputError
from mergetree.runtime.archives import check_fields
from mergetree.runtime.choices import choose
from mergetree.space.scaling import Scaling


@dataclass(frozen=True)
class Origin:
    """What a tree remembers of its input, in place of the rows.

    Attributes
    ----------
    kind
        ``"exact"``, ``"short"``, ``"linkage"`` or ``"field"``.
    metric, min_samples, scaling
        The options that it was built with. A callable's metric is ``"callable"``.
    n_columns, column_names
        The number of columns (0 for given distances), and their names where they had any.
    smallest_row
        The least length of a row under cosine, or the fewest bits set under Jaccard. It bounds
        how far an error in a row can move a distance.
    largest_value
        The largest size of a coordinate after scaling, which bounds the rounding error.
    recall
        For a short tree, the measured share of rows whose nearest neighbour was found.
    log_floors
        Where logarithms were taken, each column's least value before that, or 0 for a column that
        was left as it is.
    skipped_rows
        Rows of a file that the command line could not use, and that the tree does not count.
    transform
        The name of what was applied to the values before they were measured, such as ``"clr"``.
    partial_rows
        How many rows hold a value that was not measured, but filled in or taken from a limit.
    is_weighted
        Whether the rows had weights. The tree does not hold those.
    box
        The lengths of a periodic box, with inf for an open column. Empty if there is none.
    """

    kind: str = "exact"
    metric: str = "euclidean"
    min_samples: int = 1
    scaling: Scaling | None = None
    n_columns: int = 0
    column_names: tuple[str, ...] = ()
    smallest_row: float = 0.0
    largest_value: float = 0.0
    recall: float | None = None
    skipped_rows: tuple[int, ...] = ()
    log_floors: tuple[float, ...] = ()
    transform: str | None = None
    partial_rows: int = 0
    is_weighted: bool = False
    box: tuple[float, ...] = ()

    @classmethod
    def from_saved(cls, fields: dict[str, Any]) -> "Origin":
        """Check what JSON gave."""
        scaling = fields["scaling"] and Scaling.from_saved(fields["scaling"])
        given: dict[str, Any] = {
            name: tuple(item) if isinstance(item, list) else item for name, item in fields.items()
        }
        given["scaling"] = scaling
        origin = cls(**given)
        check_fields(origin)
        choose("kind", origin.kind, ("exact", "short", "linkage", "field"))
        lists = (
            origin.box,
            origin.log_floors,
            origin.column_names,
            scaling.centre if scaling else (),
        )
        has_columns = origin.metric in ("euclidean", "manhattan", "chebyshev")
        if origin.min_samples < 1 or (has_columns and {*map(len, lists)} - {0, origin.n_columns}):
            raise InputError("its options do not fit together")
        return origin

    @property
    def sign(self) -> int:
        """What turns the nodes' heights, which rise, into public ones: a field's fall."""
        return -1 if self.kind == "field" else 1

    @property
    def is_single_linkage(self) -> bool:
        """Whether heights are plain distances between rows, and every row is born at 0."""
        return self.kind in ("exact", "short") and self.min_samples == 1


def require_origin(origin: object) -> None:
    """Refuse anything else in the place of a tree's origin."""
    if not isinstance(origin, Origin):
        raise InputError(f"Expected the origin of another tree, not {type(origin).__name__}.")
