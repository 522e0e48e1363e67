"""Large delimited text of a regular shape, which Arrow reads and writes many times as fast."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv

from mergetree.runtime.arrays import Array, Flags, Indices
from mergetree.runtime.threads import Pool
from mergetree.tables.cells import TEXT, plain_numbers
from mergetree.tables.sources import MAX_CELLS
from mergetree.tables.table import Column, Kind, Table

_BATCH_CELLS, _FIRST_CELLS = 2**18, 64


@dataclass(frozen=True)
class BulkColumn(Column):
    """Text that stays in Arrow's memory for as long as nothing needs all of it in NumPy's."""

    strings: Any = None

    @cached_property
    def plain_numbers(self) -> Array | None:
        if plain_numbers(self.cells(np.arange(min(len(self.strings), _FIRST_CELLS)))) is None:
            return None
        with suppress(pa.ArrowInvalid):
            numbers = self.strings.cast(pa.float64()).to_numpy()
            if not np.isnan(numbers).any():  # Arrow takes more spellings of NaN than we do.
                return numbers
        return plain_numbers(self.text)

    def cells(self, rows: Indices) -> Array:
        return self.text[rows] if "text" in vars(self) else _as_text(self.strings.take(rows))

    def matching(self, pattern: str) -> Flags:
        return compute.match_substring_regex(self.strings, pattern, ignore_case=True).to_numpy()

    def contains(self, part: str) -> Flags:
        return compute.match_substring(self.strings, part).to_numpy()


def _as_text(strings: Any) -> Array:
    return strings.to_numpy(zero_copy_only=False).astype(TEXT)


def with_all_rows(head: Table, content: bytes, separator: str) -> Table | None:
    """Extend the table of a file's first lines, if each further line is one whole record."""
    assert head.lines is not None
    first, names = int(head.lines[0]), [*map(str, range(len(head.columns)))]
    count = content.rstrip(b"\r\n").count(b"\n") + 2 - first
    if not 0 < count * len(names) <= MAX_CELLS or not _is_well_quoted(content, separator):
        return None
    try:
        body = csv.read_csv(
            pa.py_buffer(content),
            csv.ReadOptions(column_names=names, skip_rows=first - 1, block_size=2**22),
            csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in content),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    if len(body) != count or _has_blank_row(body):
        return None
    columns = tuple(BulkColumn(Kind.TEXT, partial(_as_text, c), strings=c) for c in body.columns)
    lines = np.arange(first, first + count)
    return replace(
        head, columns=columns, is_record=np.ones(count, np.bool_), lines=lines, is_bulk=True
    )


def _is_well_quoted(content: bytes, separator: str) -> bool:
    """Say whether all quotes enclose whole cells. Arrow would read "1"5 as 15."""
    inner = rf"[^{separator}\r\n]"
    cell = rf'(?<!{inner})"(?:[^"]++|"")*+"(?!{inner})'
    return b'"' not in content or bool(re.fullmatch(rf'(?:[^"]++|{cell})*+'.encode(), content))


def _has_blank_row(body: Any) -> bool:
    for column in range(body.num_columns):
        body = body.filter(compute.equal(compute.utf8_trim_whitespace(body[column]), ""))
        if not len(body):
            return False
    return True


def lines_of(table: Table, added: Sequence[Any], separator: str) -> Iterator[memoryview]:
    """Give the rows of a table that was read here, with more columns, as UTF-8."""
    own = [column.strings for column in table.columns if isinstance(column, BulkColumn)]
    new, step = [pa.array(values) for values in added], _BATCH_CELLS // len(own) + 1

    def joined(start: int) -> memoryview:
        cells = [_quoted(each.slice(start, step).combine_chunks(), separator) for each in own]
        cells += [_quoted(_written(each.slice(start, step)), separator) for each in new]
        cells[-1] = compute.binary_join_element_wise(cells[-1], "", "\r\n")
        return _content(compute.binary_join_element_wise(*cells, separator))

    with Pool(None) as pool:
        starts = range(0, len(table), step)
        for first in range(0, len(starts), 4 * pool.threads):
            yield from pool.map(joined, starts[first : first + 4 * pool.threads])


def _written(numbers: Any) -> Any:
    """End a whole float in ".0", or a reader may take its column for integers."""
    text = numbers.cast(pa.string())
    if pa.types.is_floating(numbers.type):
        is_whole = compute.utf8_is_decimal(compute.utf8_ltrim(text, "-"))
        if compute.any(is_whole).as_py():
            text = compute.if_else(is_whole, compute.binary_join_element_wise(text, ".0", ""), text)
    return text.fill_null("")


def _content(strings: Any) -> memoryview:
    """View the strings' bytes, which lie end to end."""
    _, offsets, data = strings.buffers()
    ends = np.frombuffer(offsets, np.int32)[strings.offset :]
    return memoryview(data)[ends[0] : ends[len(strings)]]


def _quoted(strings: Any, separator: str) -> Any:
    """Quote only the cells that need it. Arrow's writer would quote all text, and so all cells."""
    content = bytes(_content(strings))
    if not any(mark.encode() in content for mark in (separator, '"', "\r", "\n")):
        return strings
    escaped = compute.replace_substring(strings, '"', '""')
    needs_quotes = compute.match_substring_regex(strings, f'[{separator}"\r\n]')
    return compute.if_else(
        needs_quotes, compute.binary_join_element_wise('"', escaped, '"', ""), strings
    )
