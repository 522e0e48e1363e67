"""The options that settle what a file leaves in doubt.

Messages name options as Python does, between backticks. The command line respells them.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from mergetree.datasets.places import pair_named
from mergetree.datasets.roles import Roles
from mergetree.errors import InputError
from mergetree.options.table import Options
from mergetree.runtime.wording import listed
from mergetree.space.sphere import LATITUDE, LONGITUDE
from mergetree.tables.table import DoubtError, Table

_MANY_CATEGORIES = 3
_AFTER_DOUBT = {
    "header": "Say which with `header=True` or `header=False`.",
    "decimal": "Give the decimal mark: `decimal=','` or `decimal='.'`",
    "skip": "If lines stand above the header, give their number with `skip`.",
    "encoding": "Or name its `encoding`, such as cp1251.",
    "column": "Name a mark of no value with `na`, lines above the header with `skip`, or leave the "
    "column out with `exclude`.",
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
        advice = _AFTER_DOUBT[doubt.subject]
        if doubt.subject == "column" and not can_exclude:
            advice = "Name a mark of no value with `na`."
        raise InputError(f"{doubt} {advice}".strip()) from doubt


def notes_of(table: Table) -> tuple[str, ...]:
    """Give the reader's remarks, each with the option that overrides it."""
    return tuple(text + _AFTER_REMARK.get(subject, "") for text, subject in table.remarks)


def hints(table: Table, roles: Roles, names: tuple[str, ...], options: Options) -> Iterator[str]:
    """Point to options that would suit the table better."""
    if any(name.casefold() in ("smiles", "canonical_smiles") for name in roles.left_out):
        yield "To compare the molecules themselves, name their column with `smiles`."
    if options.metric:
        return
    if pair_named(names, LATITUDE, LONGITUDE) and len(names) <= 3:
        yield "These look like places: `metric='haversine'` measures them in km."
    if len(roles.categories) >= max(_MANY_CATEGORIES, len(names) / 2):
        categories = listed([table.names[column] for column in roles.categories], 6)
        yield f"The categories in {categories} play no part. `metric='gower'` brings them in."
