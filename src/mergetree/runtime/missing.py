"""The ways in which people and programs write a missing value."""

_NO_VALUE = ("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "\\n", "none")
ERRORS = (
    "#DIV/0!",
    "#VALUE!",
    "#REF!",
    "#NAME?",
    "#NUM!",
    "#NULL!",
    "#SPILL!",
    "#CALC!",
    *(f"Err:{code}" for code in range(501, 541)),
)
"""What a spreadsheet shows where a formula failed."""
MISSING = frozenset(
    [*_NO_VALUE, *map(str.casefold, ERRORS), "", "?", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"]
)


def is_missing(cell: str) -> bool:
    """Say whether the cell marks a missing value."""
    return cell.strip().casefold() in MISSING
