"""The options that settle what a file leaves in doubt.

Messages name options as Python does, between backticks. The command line respells them.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from mergetree.datasets.options import Reading
from mergetree.errors import InputError
from mergetree.tables.table import DoubtError, Table

_AFTER_DOUBT = {
    "header": "Say which with `header=True` or `header=False`.",
    "decimal": "Give the decimal mark: `decimal=','` or `decimal='.'`",
    "encoding": "Or name its `encoding`, such as cp1251.",
    "column": "Or leave the column out with `exclude`.",
}
_AFTER_REMARK = {
    "header": " `header=True` reads it as column names.",
    "encoding": " `encoding` overrides that.",
    "sheet": " `sheet` chooses another.",
}


@contextmanager
def advising(*, can_exclude: bool = True) -> Iterator[None]:
    """Add to a reader's doubt the option that settles it."""
    try:
        yield
    except DoubtError as doubt:
        advice = _AFTER_DOUBT[doubt.subject] if can_exclude or doubt.subject != "column" else ""
        raise InputError(f"{doubt} {advice}".strip()) from doubt


def notes_of(table: Table) -> tuple[str, ...]:
    """Give the reader's remarks, each with the option that overrides it."""
    return tuple(text + _AFTER_REMARK.get(subject, "") for text, subject in table.remarks)


def refuse_options(reading: Reading, kind: str, names: Iterable[str]) -> None:
    """Refuse options that would otherwise be ignored."""
    for name in names:
        if getattr(reading, name) is not None:
            raise InputError(f"`{name}` does not apply to {kind}.")
