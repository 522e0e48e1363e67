"""Questions that allow several answers, whose cells such as 1,3 look like numbers."""

import re

_CODES = re.compile(r"[1-9]\d?(?:(?: ?[,;|+] ?| )[1-9]\d?)*")
_LAST_CODE = 20


def are_answers(cells: list[str]) -> bool:
    """Say whether the cells are surely lists of codes."""
    lists = _lists(cells)
    if not lists:
        return False
    if sum(not re.fullmatch(r"\d+,\d+", cell) for cell in lists) > 1:  # No decimal comma could.
        return True
    alone = {int(cell) for cell in cells if cell.strip().isdecimal()}
    return all(alone.issuperset(codes) and codes == sorted(codes) for codes in lists.values())


def may_be_answers(cells: list[str]) -> bool:
    """Say whether numbers with a decimal comma could as well be such lists. Halves are numbers."""
    lists = _lists(cells)
    has_repeats = 2 * len(set(cells)) <= len(cells)
    has_single_codes = any(cell.strip().isdecimal() for cell in cells)
    are_codes = all(max(codes) <= _LAST_CODE for codes in lists.values())
    are_halves = all(codes[1] == 5 for codes in lists.values())
    return has_repeats and has_single_codes and are_codes and not are_halves


def _lists(cells: list[str]) -> dict[str, list[int]]:
    """Split the cells of several codes, if there are some and none gives a code twice."""
    distinct = {cell.strip() for cell in cells} - {"0"}
    if not all(map(_CODES.fullmatch, distinct)):
        return {}
    found = {cell: list(map(int, re.findall(r"\d+", cell))) for cell in distinct}
    lists = {cell: codes for cell, codes in found.items() if len(codes) > 1}
    are_sets = all(len(set(codes)) == len(codes) for codes in lists.values())
    return lists if are_sets and len(lists) > 1 else {}
