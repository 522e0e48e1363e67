"""An input that has been opened."""

from typing import Any, NamedTuple

from mergetree.options.table import Options
from mergetree.tables.table import Table


class Input(NamedTuple):
    """What was given, with the options as they stand now that its kind is known."""

    source: str
    content: Any
    """A ``ClusterTree``, an array, or a ``Table`` without totals and left-out columns."""
    options: Options
    whole: Table | None = None
    """The table with all its cells as they were."""
