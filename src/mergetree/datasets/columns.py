"""Find the columns that a user names, one by one or by ranges and patterns."""

import re
from fnmatch import fnmatchcase

from mergetree.errors import InputError
from mergetree.options.table import ColumnNames
from mergetree.runtime.choices import choose
from mergetree.tables.table import Table

_UNNAMED = re.compile(r"(Unnamed: 0)?")
_RANGE = re.compile(r":|\.\.|-")
_NUMBER = re.compile(r"\d+(\.\d+)?")


def find_column(table: Table, name: str) -> int:
    """Look up one name, in any letter case."""
    return table.column_of[choose("column", str(name), table.column_of)]


def find_columns(table: Table, listed: ColumnNames) -> list[int]:
    """Look up names, ranges such as ``first:last``, and patterns such as ``nm_*``."""
    if isinstance(listed, str):
        listed = [listed] if listed in table.names else listed.split(",")
    folded = [name.strip().casefold() for name in table.names]
    found, named = [], []
    for item in listed or ():
        text = item.strip().casefold()
        several = [] if item in table.column_of or text in folded else _several(text, folded)
        if not several:
            named.append(find_column(table, item))
        found += several or named[-1:]
    if len(set(named)) < len(named):
        raise InputError(f"A column is named twice in {','.join(listed or ())!r}.")
    return list(dict.fromkeys(found))


def _several(text: str, names: list[str]) -> list[int]:
    if "*" in text or "?" in text:
        pattern = text.replace("[", "[[]")  # Brackets hold units more often than sets of letters.
        return [column for column, name in enumerate(names) if fnmatchcase(name, pattern)]
    for mark in _RANGE.finditer(text):
        ends = text[: mark.start()].strip(), text[mark.end() :].strip()
        if all(end in names for end in ends):
            first, last = sorted(map(names.index, ends))
            return list(range(first, last + 1))
        if all(map(_NUMBER.fullmatch, ends)):
            return _between(float(ends[0]), float(ends[1]), names)
    return []


def _between(one: float, other: float, names: list[str]) -> list[int]:
    """Go by the names if they are numbers, as wavelengths are, and otherwise count from 1."""
    low, high = sorted((one, other))
    numbers = {k: float(name) for k, name in enumerate(names) if _NUMBER.fullmatch(name)}
    if numbers:
        return [column for column, number in numbers.items() if low <= number <= high]
    if low < 1 or high > len(names):
        raise InputError(
            f"The columns are counted from 1 to {len(names):,}, not {one:g} to {other:g}."
        )
    return list(range(int(low) - 1, int(high)))


def has_row_names(table: Table) -> bool:
    """Say whether the first column has no title, as R and pandas write their rows' names."""
    return (
        table.header is not None
        and len(table.names) > 1
        and bool(_UNNAMED.fullmatch(table.header[0].strip()))
    )
