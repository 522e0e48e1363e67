"""What a single cell's text stands for."""

import re
from collections import Counter
from contextlib import suppress

import numpy as np

from mergetree.runtime.arrays import Array, Floats
from mergetree.runtime.missing import is_missing

TEXT = np.dtypes.StringDType()
# Without its points or its sign, such a mark could be a name, as Nd is neodymium.
_BELOW_DETECTION = re.compile(
    r"(?i:n[./] ?d\.?|b\.?d\.?l\.?|b\.d\.?|bl?[lo]q|bql|< ?(l?lo[dqr]|m?dl|rl)|not detected)"
)
_NOT_DETECTED_AT = re.compile(r"(?i:n\.?d\.?) ?\(?(<[^)]*)\)?")
_UNIT = r"[kcmµμun]?[gmlL](?:/[kdm]?[glL])?|pp[mb]|°[CF]"
_WITH_UNIT = re.compile(rf"([$€£]?) ?(.{{0,30}}\d)(\s?[%€]|\s(?:{_UNIT})|)")
_GROUPING = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_SPELLINGS = {
    decimal: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{other}{_GROUPING}]\d{{3}})+)(?:[{decimal}]\d*)?"
        rf"|[{decimal}]\d+)(?:e[-+]?\d+)?|[-+]?inf(?:inity)?",
        re.IGNORECASE | re.ASCII,
    )
    for decimal, other in (".,", ",.")
}
_PLAIN = {
    decimal: str.maketrans(decimal, ".", other + _GROUPING) for decimal, other in (".,", ",.")
}
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)} | {ord("\N{MINUS SIGN}"): ord("-")}
"""From the full-width forms of East Asian text."""


def as_number(cell: str, decimal: str) -> float | None:
    """Read the cell with this decimal mark: NaN if it is missing, None if it is no number."""
    text = cell.strip() if cell.isascii() else cell.strip().translate(_NARROW)
    if _SPELLINGS[decimal].fullmatch(text):
        return float(text.translate(_PLAIN[decimal]))
    return np.nan if is_missing(text) else None


def plain_numbers(text: Array) -> Floats | None:
    """Read a column at once, if it has only plain numbers and the commonest marks of no value."""
    if len(text) and "_" in text[0]:  # Python would read 1_2 as 12.
        return None
    with suppress(ValueError):
        return text.astype(float)
    with suppress(ValueError):
        return np.where((text == "") | (text == "NA"), "nan", text).astype(float)
    return None


def is_number(cell: str) -> bool:
    """Say whether the cell holds a number under either decimal mark."""
    return not is_missing(cell) and any(as_number(cell, mark) is not None for mark in ".,")


def is_quantity(cell: str) -> bool:
    """Say whether the cell is meant as a measurement, even a censored or marked one."""
    text = plain_limit(cell).lstrip("<>=~≤≥$€£").rstrip("%*€")
    return is_number(text) or bool(_BELOW_DETECTION.fullmatch(cell.strip()))


def plain_limit(cell: str) -> str:
    """Write ND<0.8 as <0.8. Any other cell only loses its blanks."""
    match = _NOT_DETECTED_AT.fullmatch(cell.strip())
    return match[1] if match else cell.strip()


def is_not_detected(cell: str) -> bool:
    """Say whether a cell among numbers marks a value below a limit that it does not state."""
    return cell.strip().casefold() == "nd" or bool(_BELOW_DETECTION.fullmatch(cell.strip()))


def is_word(cell: str) -> bool:
    """Say whether the cell holds something, and that is no measurement."""
    return not is_missing(cell) and not is_quantity(cell)


def mostly_quantities(cells: list[str]) -> bool:
    """Say whether at least half of the filled cells are measurements."""
    filled = [cell for cell in without_unit(cells) if not is_missing(cell)]
    kinds = [is_quantity(cell) for cell in filled if cell.strip().casefold() != "nd"]
    return 2 * sum(kinds) >= len(kinds) > 0


def without_unit(cells: list[str], unit: str | None = None) -> list[str]:
    """Drop this sign or unit, or else the one that most cells carry. Another unit stays."""
    unit = unit_of(cells) if unit is None else unit
    bare = {cell: parts[0] for cell in set(cells) if (parts := _split_unit(cell))[1] == unit}
    return [bare.get(cell, cell) for cell in cells] if unit else cells


def unit_of(cells: list[str]) -> str:
    """Find the sign or unit that most cells carry, as in $12 or 3.5 mg. It is empty if none."""
    parts = [_split_unit(cell) for cell in set(cells) if not is_missing(cell)]
    units = Counter(unit for number, unit in parts if unit and is_number(number))
    unit = next((unit for unit, count in units.items() if 2 * count > len(parts)), "")
    # Whole numbers before a unit are more often labels, as doses of 10 mg are.
    are_whole = all(number.isdecimal() for number, own in parts if own == unit)
    return "" if are_whole and unit not in "$€£%" else unit


def _split_unit(cell: str) -> tuple[str, str]:
    match = _WITH_UNIT.fullmatch(cell.strip())
    return (match[2], match[1] + match[3].strip()) if match else (cell, "")
