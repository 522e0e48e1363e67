"""Find the table in a text file from its first rows: the separator, the title and the header."""

import re
from collections import Counter
from itertools import pairwise

from mergetree.runtime.missing import is_missing
from mergetree.tables.cells import is_number, is_quantity, is_word, mostly_quantities
from mergetree.tables.table import DoubtError

Rows = list[list[str]]
_SEPARATORS = "\t;|,"  # The comma is last: it also appears inside numbers.
_JUDGED_COLUMNS = 50
_QUOTED = re.compile(r'"(?<![^\s,;|]")(?:[^"]|"")*+"')
_CXSMILES = re.compile(r' \|\S[^|]*\S\|(?=[\s,;"]|$)')
_UNITS = re.compile(r"unit|[(\[]", re.IGNORECASE)


def find_separator(lines: list[str]) -> str:
    """Choose the separator that splits most lines into the same number of cells."""
    lines = [line for line in lines if line.strip() and not line.startswith("#")] or lines
    text = "".join(line.rstrip("\r\n") + "\n" for line in lines)
    # Separators between quotes do not count, nor the bars of a CXSMILES.
    bare = _QUOTED.sub('""', _CXSMILES.sub("", text))
    lines = bare.split("\n")[:-1] or lines

    def agreement(separator: str) -> float:
        widths = Counter(line.count(separator) + 1 for line in lines)
        share = max((n for width, n in widths.items() if width > 1), default=0) / len(lines)
        return share if widths[1] <= max(len(lines) / 2, 1) or share > 0.3 else 0

    best = max(_SEPARATORS, key=agreement)
    if agreement(best):
        return best
    # Under a header of one word, lines with a number here and there are sentences.
    rows = [line.split() for line in lines]
    share = 0.5 if len(rows[0]) == 1 else 0.0
    spaced = sum(len(row) > 1 and sum(map(is_number, row)) > share * (len(row) - 1) for row in rows)
    return " " if 2 * spaced >= len(lines) else ","


def filled_width(row: list[str]) -> int:
    """Count the cells up to the last that holds something."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def count_title_rows(rows: Rows) -> int:
    """Count the leading rows that are comments, or words too few to be the header."""
    width = Counter(filled_width(row) for row in reversed(rows) if filled_width(row)).most_common()
    for count, row in enumerate(rows[:-1]):
        filled = [cell for cell in row if cell.strip()]
        if not filled:
            continue
        is_short = filled_width(row) < width[0][0] and not lacks_row_names(row, rows[count + 1 :])
        is_title = is_short and (is_word(filled[0]) or _is_header(rows[count + 1], width[0][0]))
        is_comment = re.match(r"#\s", row[0]) or (row[0] == "#" and len(filled) == 1)
        if not ((is_title or is_comment) and _has_header_below(rows, count)):
            return count
    return len(rows) - 1


def _is_header(row: list[str], width: int) -> bool:
    return filled_width(row) == width and all(map(is_word, row[:width]))


def _has_header_below(rows: Rows, index: int) -> bool:
    body = rows[index + 1 :]
    numeric = _numeric_columns(body)
    return not numeric or any(_words_in(row, numeric) * 2 > len(numeric) for row in body[:30])


def lacks_row_names(header: list[str], body: Rows) -> bool:
    """Recognise R's habit of giving the column of row names no cell in the header."""
    widths = {len(row) for row in body if row}
    return (
        len(header) > 1
        and widths == {len(header) + 1}
        and all(row[-1].strip() for row in body if row)
        and len({row[0] for row in body if row}) == sum(map(bool, body))
        and not _has_header_below([header, *body], 0)
    )


def has_header(rows: Rows) -> bool:
    """Decide whether the first row names the columns."""
    first, body = rows[0], rows[1:]
    numeric = _numeric_columns(body or rows)
    if not numeric or _words_in(first, numeric):
        return True
    cells = [first[column] for column in numeric if column < len(first)]
    values = [float(cell) for cell in cells if re.fullmatch(r"\d+(\.\d+)?", cell.strip())]
    steps = {round(b - a, 6) for a, b in pairwise(values)}
    counts_up = len(values) > 2 and len(steps) == 1 and min(steps) > 0
    labels_rows = bool(body) and all(
        row[0] == name for row, name in zip(body, first[1:], strict=False) if row
    )
    is_numbering = first[1:] == [*map(str, range(len(first) - 1))]
    if not first[0].strip() and (counts_up or is_numbering or labels_rows):
        return True
    if body and (counts_up or (first == ["0", "1"] and not _whole_numbers(body))):
        raise DoubtError(
            f"The first row ({', '.join(first[:4])} ...) could be column names or data.", "header"
        )
    return False


def header_rows(rows: Rows) -> tuple[int, int]:
    """Count the header's rows, as with units or groups, and find the one that names the columns."""
    numeric, count = _numeric_columns(rows[2:]), 1
    for row in rows[1:3] if len(rows) > 3 else []:
        cells = [row[column] for column in numeric if column < len(row)]
        if any(map(is_quantity, cells)) or 2 * _words_in(row, numeric) < max(len(numeric), 2):
            break
        # A data row of words has a name, under a header that is complete. Units have none.
        above, texts = rows[count - 1], [c for k, c in enumerate(row) if k not in numeric]
        is_complete = len(set(above) - {""}) == len(above)
        is_named = any(is_word(cell) and not _UNITS.search(cell) for cell in texts)
        if is_complete and len(set(cells)) == 1 and is_named:
            break
        count += 1
    return count, max(range(count), key=lambda k: len({cell.strip() for cell in rows[k]} - {""}))


def _whole_numbers(rows: Rows) -> bool:
    return all(cell.strip().lstrip("-").isdecimal() or is_missing(cell) for r in rows for cell in r)


def _numeric_columns(rows: Rows) -> list[int]:
    width = min(max(map(len, rows), default=0), _JUDGED_COLUMNS)
    columns = ([row[column] for row in rows if column < len(row)] for column in range(width))
    return [column for column, cells in enumerate(columns) if mostly_quantities(cells)]


def _words_in(row: list[str], columns: list[int]) -> int:
    return sum(is_word(row[column]) for column in columns if column < len(row))
