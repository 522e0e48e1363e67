"""What a command wants of its input."""

from typing import NamedTuple


class Purpose(NamedTuple):
    """What a command wants done where the user has not said."""

    missing: str = "fill"
    chooses_units: bool = True
    """Whether the metric and the scaling may be chosen. A height is in the columns' own units."""
    may_log: bool = False
    spreads_limits: bool = False
