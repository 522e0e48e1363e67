"""Spell a condition so that pandas' ``query`` selects the same rows of the user's own table."""

import keyword
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from mergetree.describe.variables import Variables
from mergetree.tables.cells import as_number
from mergetree.tables.table import Kind, Table

_QUOTABLE = re.compile(r"(?:[\w ?!$€°%&*+,./:;<=>^|~-]|\([\w %°/.,^-]*\)|\[[\w %°/.,^-]*\])+")
"""What pandas reads between backticks."""
_RESERVED = "inf", "Inf", "list", "tuple", "datetime", "Timestamp"
_BOOLEANS = {"true": True, "false": False}


def bound_text(variables: Variables, column: str, operator: str, bound: float) -> str:
    """Spell a comparison, which a code for a missing value must not meet."""
    name = _column_text(variables.dataset.table, column)
    formats = variables.dataset.recipe.formats
    codes = next((each.codes for each in formats if each.name == column), ())
    passing = [code for code in codes if (code > bound if operator == ">" else code < bound)]
    tests = [(operator, bound), *(("!=", code) for code in passing)]
    return " and ".join(f"{name} {sign} {_literal(value)}" for sign, value in tests)


def category_text(variables: Variables, column: str, operator: str, category: str) -> str:
    """Spell a test of a category, with each way in which the table writes it."""
    table, classes = variables.dataset.table, variables.category_named(column)
    name, source = _column_text(table, column), variables.dataset.column(column)
    cells = variables.dataset.row_names(column)
    is_meant = classes.codes == classes.values.index(category)
    is_known = classes.is_value[classes.codes]
    if operator == "!=" and not is_known.all():  # To pandas, a missing value differs from any.
        operator, is_meant = "==", is_known & ~is_meant
    spellings = sorted(set(cells[is_meant].tolist()))
    is_typed = source.kind != Kind.TEXT or bool(table and table.separator)
    values = _as_typed(spellings, set(cells[is_known].tolist())) if is_typed else spellings
    if len(values) == 1:
        return f"{name} {operator} {_literal(values[0])}"
    return f"{name} {'in' if operator == '==' else 'not in'} [{', '.join(map(_literal, values))}]"


def _as_typed(spellings: list[str], column: set[str]) -> Sequence[object]:
    """Give cells as pandas holds them, if their whole column is of flags or of numbers."""
    if all(cell.casefold() in _BOOLEANS for cell in column):
        return sorted({_BOOLEANS[cell.casefold()] for cell in spellings})
    if all(as_number(cell, ".") is not None for cell in column):
        return sorted({as_number(cell, ".") or 0.0 for cell in spellings})
    return spellings


def _column_text(table: Table | None, column: str) -> str:
    """pandas has no spelling for some names, such as µg. Those are looked up in the frame."""
    key: object = column
    if table and column in table.column_of:
        key = (table.frame_keys or table.header or table.names)[table.column_of[column]]
        key = key.item() if isinstance(key, np.generic) else column if key == "" else key
    if isinstance(key, str) and unicodedata.is_normalized("NFKC", key) and key not in _RESERVED:
        if key.isidentifier() and not keyword.iskeyword(key):
            return key
        if _QUOTABLE.fullmatch(key) and key == " ".join(key.split()):
            return f"`{key}`"
    return f"@table.get({key!r})"


def _literal(value: object) -> str:
    return repr(value).removesuffix(".0")
