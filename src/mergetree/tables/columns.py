"""Choose the columns to measure."""

import re
from typing import NamedTuple

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Array
from mergetree.runtime.choices import choose
from mergetree.tables.cells import is_missing, mostly_quantities
from mergetree.tables.table import Table

_IDENTIFIER = re.compile(
    r"(?i:(.*[_. -])?(id|no\.?|nr\.?)|id[_. -].*|index|row|rownames?|#|unnamed: 0)|.*[a-z]I[dD]"
)
_CLASS = re.compile(r"(?i:(.*[_. -])?(label|class|cluster|mode|group|category|target)(_\d+)?)")
_RESULT = re.compile(r"(outlier_score|is_outlier|is_core)(_\d+)?")
_WHOLE = re.compile(r"\s*-?\d+\s*")
_JUDGED_CELLS, _MOST_CODES = 64, 30
_HANDFUL, _MOST_CATEGORIES, _JUDGED_ROWS = 10, 5, 2000


class Labelling(NamedTuple):
    """The columns that the user gave to name the rows, and to colour them."""

    names: str | None = None
    colours: str | None = None


UNLABELLED = Labelling()


def find_columns(table: Table, listed: str) -> list[int]:
    """Look up names that are separated by commas."""
    names = [listed] if listed in table.names else listed.split(",")
    found = [table.names.index(choose("column", name, table.names)) for name in names]
    if len(set(found)) < len(found):
        raise InputError(f"A column is named twice in {listed!r}.")
    return found


def choose_columns(
    table: Table, columns: str | None, exclude: str | None, labelling: Labelling = UNLABELLED
) -> tuple[list[int], dict[str, str]]:
    """Return the columns to use, and for each other column's name the reason against it."""
    everything = range(len(table.names))
    excluded = find_columns(table, exclude) if exclude else []
    wanted = find_columns(table, columns) if columns else everything
    reasons = {column: "not asked for" for column in everything if column not in wanted}
    if not columns:
        reasons = {column: why for column in everything if (why := _objection(table, column))}
        numeric = [column for column in everything if column not in reasons]
        reasons |= dict.fromkeys(_categories(table, numeric), "category")
        if len(numeric) > 1:
            reasons = _labels(table, labelling) | reasons
    reasons |= dict.fromkeys(excluded, "excluded")
    used = [column for column in wanted if column not in reasons]
    left_out = {table.names[column]: reasons[column] for column in sorted(reasons)}
    if not used:
        found = ", ".join(f"{name} ({why})" for name, why in list(left_out.items())[:10])
        raise InputError(
            f"No column of numbers is left to measure: {found}. Name columns with --columns, or "
            "molecules with --smiles."
        )
    return used, left_out


def _labels(table: Table, labelling: Labelling) -> dict[int, str]:
    """Colours may stand for a measurement, but codes that count up from 0 or 1 are classes."""
    found = {}
    if labelling.colours:
        column = find_columns(table, labelling.colours)[0]
        cells = {c for c in table.cells[table.is_record, column].tolist() if not is_missing(c)}
        if cells and all(map(_is_whole, cells)):
            codes = sorted(map(float, cells))
            counts_up = codes[0] in (0, 1) and codes[-1] <= len(codes)
            if len(codes) <= min(_MOST_CODES if counts_up else _HANDFUL, len(table) / 3):
                found[column] = "category"
    if labelling.names:
        found[find_columns(table, labelling.names)[0]] = "identifier"
    return found


def _objection(table: Table, column: int) -> str | None:
    cells = table.cells[table.is_record, column]
    sample = cells[:: len(cells) // _JUDGED_CELLS + 1].tolist()
    if sum(map(is_missing, sample)) > len(sample) // 2:
        sample = [cell for cell in set(cells.tolist()) if not is_missing(cell)]
    if _RESULT.fullmatch(table.names[column]):
        return "earlier result"
    if not sample:
        return "empty"
    if not mostly_quantities(sample):
        return "text"
    is_unnamed = column == 0 and table.header is not None and not table.header[0].strip()
    is_key = is_unnamed or bool(_IDENTIFIER.fullmatch(table.names[column]))
    is_key = is_key or (column == 0 and len(table.names) > 2 and _counts_up(cells))
    return "identifier" if is_key and all(map(_is_whole, sample)) else None


def _is_whole(cell: str) -> bool:
    return bool(_WHOLE.fullmatch(cell.removesuffix(".0"))) or is_missing(cell)


def _counts_up(cells: Array) -> bool:
    head = np.strings.strip(cells[:_JUDGED_ROWS]).tolist()
    return len(head) > 2 * _HANDFUL and any(
        head == [*map(str, range(k, k + len(head)))] for k in (0, 1)
    )


def _categories(table: Table, numeric: list[int]) -> list[int]:
    """Find whole numbers that stand for classes: named so, or a few among real measurements."""
    rows = np.flatnonzero(table.is_record)
    rows = rows[:: len(rows) // _JUDGED_ROWS + 1]
    levels = {}
    for column in numeric:
        values = set(table.cells[rows, column].tolist())
        if all(map(_is_whole, values)):
            levels[column] = sum(not is_missing(value) for value in values)
    named = [c for c in levels if _CLASS.fullmatch(table.names[c]) and len(numeric) > 1]
    few = [c for c, count in levels.items() if 1 < count <= min(_HANDFUL, len(rows) / 4)]
    # Many such columns are counts, as among molecular descriptors.
    is_among_reals = 3 * len(levels) <= 2 * len(numeric) and len(few) <= _MOST_CATEGORIES
    return named + few if is_among_reals else named
