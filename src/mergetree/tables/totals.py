"""Rows that sum up the others, and so are no records.

A few labels settle that alone, if they stand once. Most could be names or categories too (Max, SD,
Average), so their row must follow a mean, or hold what its label says.
"""

import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.wording import listed
from mergetree.tables.cells import is_number
from mergetree.tables.table import Column, Kind, Remark, Table
from mergetree.tables.values import sample_column

_MEANS = {"mean", "average", "mittelwert", "durchschnitt", "moyenne", "promedio"}
_SUMMARIES = _MEANS | {"total", "totals", "subtotal", "sub-total", "grand total", "sum", "totale"}
_SUMMARIES |= {"summe", "zwischensumme", "gesamt", "gesamtergebnis"}
_STATISTIC = re.compile(
    r".*\b(mean|average|deviation|variation|stdev|ci|\dsd)s?\b.*"
    r"|(overall |grand )?(avg|total|sum)s?|somme|suma|media|median[ae]?|médiane|mode"
    r"|(rel(ative)? )?(s ?d|s ?e|sem|rsd|cv|st(d|andard)? ?(dev(iation|a|p)?|err(or)?)|std)"
    r"|min(imum)?|max(imum)?|range|iqr|q[1-3]|[257][05]|var(iance)?|skew(ness)?|kurtosis|count|n"
    r"|standardabweichung|stabw|anzahl|écart type|desviación \w+"
)
_LABEL_COLUMNS, _JUDGED_COLUMNS, _LAST_ROWS = 3, 30, 20


def without_totals(table: Table) -> Table:
    """Take the rows that sum up others for no records."""
    is_total = _labelled_rows(table)
    if table.is_record.sum() - is_total.sum() < 2:
        is_total[:] = False
    is_total[_computed_rows(replace(table, is_record=table.is_record & ~is_total))] = True
    if not is_total.any():
        return table
    places = listed([table.place(row) for row in np.flatnonzero(is_total).tolist()])
    remark = Remark(f"Left out as a summary of other rows: {places}.")
    return replace(table, is_record=table.is_record & ~is_total, remarks=(*table.remarks, remark))


def _labelled_rows(table: Table) -> Flags:
    """Flag the rows labelled as a summary, and the statistics and notes below them."""
    is_total, rows = np.zeros(len(table), np.bool_), np.flatnonzero(table.is_record)
    for labels in _label_columns(table):
        named = labels.matching(f"^[ :]*({'|'.join(_SUMMARIES)})[ :]*$")
        found = list(named)
        for label in set(named.values()):
            alike = [row for row in found if named[row] == label]
            if _are_summaries(table, labels, alike, found):
                for row in alike:
                    below = rows[np.searchsorted(rows, row, "right") :][:_LAST_ROWS]
                    is_total[[row, *_under_summary(table, label, below, labels)]] = True
    return is_total


def _computed_rows(table: Table) -> list[int]:
    """Find the rows whose values show them to be sums or statistics of those above."""
    rows, columns = np.flatnonzero(table.is_record), _label_columns(table)
    values = cache(partial(_numbers, table))  # Most tables give no cause to read them.
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):  # Empty columns.
        found = {row for labels in columns for row in _subtotals(labels, table.is_record, values)}
        rest = rows[~np.isin(rows, list(found))]
        found |= {row for labels in columns for row in _closing_statistics(labels, rest, values)}
        if _dwarfs_the_rest(_numbers(table, rest[-_LAST_ROWS:])) and _ends_with_sums(
            values()[rest]
        ):
            found.add(int(rest[-1]))
    return sorted(found)


def _numbers(table: Table, rows: Indices | None = None) -> Floats:
    """Read some or all rows of the first columns that hold numbers, with NaN for no records."""
    rows = np.arange(len(table)) if rows is None else rows
    samples = (sample_column(column, rows) for column in table.columns[:_JUDGED_COLUMNS])
    values = np.reshape(
        [each.numbers for each in samples if each.kind == Kind.NUMBER], (-1, len(rows))
    )
    return np.where(table.is_record[rows], values, np.nan).T


class _Labels:
    """A column's cells as labels. Only the few that could be one are ever read."""

    def __init__(self, column: Column) -> None:
        self.column = column

    def __getitem__(self, row: int) -> str:
        return _as_label(self.column.cells(np.array([row]))[0])

    def matching(self, pattern: str) -> dict[int, str]:
        rows = np.flatnonzero(self.column.matching(pattern))
        cells = self.column.cells(rows).tolist()
        return dict(zip(rows.tolist(), map(_as_label, cells), strict=True))

    def count(self, label: str) -> int:
        return sum(_as_label(cell) == label for cell in self.column.text.tolist())


def _as_label(cell: str) -> str:
    return cell.strip(" :").lower()


def _label_columns(table: Table) -> list[_Labels]:
    ends = np.flatnonzero(table.is_record)[[0, -1]]
    return [
        _Labels(column)
        for column in table.columns[:_LABEL_COLUMNS]
        if column.kind == Kind.TEXT and not all(map(is_number, column.cells(ends).tolist()))
    ]


def _are_summaries(table: Table, labels: _Labels, alike: list[int], found: list[int]) -> bool:
    """A word that stands once, at the end or as a total, is believed. Else the values decide."""
    label, rows = labels[alike[0]], np.flatnonzero(table.is_record)
    below = rows[np.searchsorted(rows, alike[0], "right") :][: _LAST_ROWS + 1].tolist()
    is_closing = all(
        labels[row] in _SUMMARIES or _is_statistic(labels[row]) or not _has_number(table, row)
        for row in below
    )
    if len(alike) == 1 and (is_closing or label not in _MEANS):
        return True
    matches = [_sums_up(table, labels, row, found) for row in alike[:5]]
    return 2 * sum(matches) > len(matches)


def _sums_up(table: Table, labels: _Labels, row: int, found: list[int]) -> bool:
    """Say whether a row holds the sums or the means of those since the last summary."""
    start = max((other + 1 for other in found if other < row), default=0)
    above = [
        k
        for k in range(start, row)
        if table.is_record[k] and not (start and _is_statistic(labels[k]))
    ]
    if len(above) < 2:
        return False
    matches = []
    for column in table.columns[:_JUDGED_COLUMNS]:
        values = sample_column(column, np.array([*above, row])).numbers
        if len(values) and np.isfinite(values[-1]) and np.isfinite(values[:-1]).any():
            statistic = np.nanmean if labels[row] in _MEANS else np.nansum
            # A summary is often rounded to the digits of its rows.
            digits = len(column.text[row].replace(",", ".").partition(".")[2])
            matches.append(bool(_are_close(values[-1], statistic(values[:-1]), 0.51 / 10**digits)))
    return 2 * sum(matches) > len(matches)


def _has_number(table: Table, row: int) -> bool:
    return any(
        is_number(column.text[row])
        if column.numbers is None
        else np.isfinite(column.numbers[row]).any()
        for column in table.columns[:_JUDGED_COLUMNS]
    )


def _under_summary(table: Table, summary: str, below: Indices, labels: _Labels) -> Iterator[int]:
    """Yield the notes that follow a summary and, after a mean, each statistic once."""
    seen = {summary}
    for row in below.tolist():
        is_further = summary in _MEANS and labels[row] not in seen and _is_statistic(labels[row])
        if not is_further and _has_number(table, row):
            return
        seen.add(labels[row])
        yield row


def _is_statistic(label: str) -> bool:
    words = " ".join(re.findall(r"\w+", re.sub(r"\(.*\)", "", label)))
    return bool(_STATISTIC.fullmatch(words)) and not label.isdecimal()


def _are_close(row: Any, expected: Any, tolerance: float = 0) -> Flags:
    return np.isclose(row, expected, rtol=1e-3, atol=tolerance)


def _match(row: Floats, expected: Floats, tolerance: float = 0) -> bool:
    """Say whether a row's numbers are as expected. One in four may be an identifier or a date."""
    are_close = _are_close(row, expected, tolerance)[~np.isnan(row)]
    return len(are_close) > 0 and bool(are_close.mean() >= 3 / 4)


def _dwarfs_the_rest(values: Floats) -> bool:
    """Without a label, the sums must be beyond what chance could give."""
    largest = np.nanmax(abs(values[:-1]), axis=0, initial=0)
    return bool((abs(values[-1]) > 2 * largest).sum() >= 2)


def _ends_with_sums(values: Floats) -> bool:
    return _dwarfs_the_rest(values) and _match(values[-1], np.nansum(values[:-1], axis=0))


def _subtotals(labels: _Labels, is_record: Flags, numbers: Callable[[], Floats]) -> list[int]:
    """Spreadsheets end each group with a row like "North Total"."""
    named = labels.matching("total|ergebnis")
    if not named:
        return []
    values = numbers()
    sums = np.nancumsum(values, axis=0)
    found = []
    start = 0
    for row, label in named.items():
        above = sums[row] - values[row] - (sums[start - 1] if start else 0)
        is_group = row - start > 1 or label.endswith(("total", "ergebnis"))
        if is_record[row] and is_group and above.any() and _match(values[row], above):
            found.append(row)
            start = row + 1
    return found


def _closing_statistics(labels: _Labels, rows: Indices, numbers: Callable[[], Floats]) -> list[int]:
    """Take the last rows that are named as statistics, from the first that is one."""
    count = 0
    while count < min(_LAST_ROWS, len(rows) - 3):
        label = labels[rows[-count - 1]]
        if not _is_statistic(label) or labels.count(label) > 1:
            break
        count += 1
    for start in range(len(rows) - count, len(rows)):
        above, first = numbers()[rows[:start]], numbers()[rows[start]]
        plain = np.nansum, np.nanmean, np.nanmedian, np.nanmin, np.nanmax
        statistics = [statistic(above, axis=0) for statistic in plain]
        statistics += [np.nanstd(above, axis=0, ddof=1), np.isfinite(above).sum(axis=0)]
        # One column could match by chance. Statistics are often rounded to two decimals.
        if np.isfinite(first).sum() > 1 and any(_match(first, each, 0.0051) for each in statistics):
            return [int(row) for row in rows[start:]]
    return []
