"""Each column's role, decided here alone from its type, its name and its values together."""

import re
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from mergetree.datasets import codes
from mergetree.datasets.categories import holds_categories
from mergetree.datasets.columns import find_column, find_columns, has_row_names
from mergetree.datasets.places import axis_columns, pair_named, place_columns, position_columns
from mergetree.errors import InputError
from mergetree.options.table import Options
from mergetree.runtime.arrays import Floats, Indices
from mergetree.runtime.wording import listed
from mergetree.space.sphere import LATITUDE, LONGITUDE, MAP_X, MAP_Y
from mergetree.tables.cells import is_quantity
from mergetree.tables.table import Kind, Table
from mergetree.tables.values import sample_column

_RESULT = re.compile(
    r"(outlier_score|is_outlier|is_core|is_partial|is_representative|confidence|membership"
    r"|cluster_name|new_group)(_\d+)?"
)
_TOTAL = re.compile(r"(?i:(grand |row )?(total|sum)s?([\W_].*)?)")
_SERIES = re.compile(r"(.*?)[-_. ]?\d[\d._]*(?: ?(?:nm|cm-1))?")
_JUDGED_ROWS, _HANDFUL, _MOST_CATEGORIES, _MOST_CODES = 2000, 10, 5, 30
_LONG_SERIES = 24


class Role(StrEnum):
    """What a column is to the analysis. Categories are measured only by Gower's distance."""

    MEASUREMENT = "measurement"
    VECTOR = "vector"
    IDENTIFIER = "identifier"
    CATEGORY = "category"
    DATE = "date"
    PLACE = "place"
    POSITION = "position"
    TOTAL = "total of the others"
    TEXT = "text"
    EMPTY = "empty"
    RESULT = "earlier result"
    BESIDE_SERIES = "not of the series"
    BESIDE_VECTORS = "beside the vectors"
    BESIDE = "describes the rows"
    NOT_COORDINATE = "not a coordinate"
    WEIGHT = "weight"
    TOO_FEW = "too few values"
    EXCLUDED = "excluded"
    NOT_ASKED = "not asked for"
    LABEL = "labels the rows"


NUMBERS_BESIDE = (
    Role.BESIDE,
    Role.BESIDE_SERIES,
    Role.BESIDE_VECTORS,
    Role.TOTAL,
    Role.NOT_COORDINATE,
)
"""The roles of measurements that play no part."""
WITHHELD = Role.EXCLUDED, Role.NOT_ASKED
"""The roles of columns whose values may be in no output."""


_BY_KIND = {
    Kind.TEXT: Role.TEXT,
    Kind.OTHER: Role.TEXT,
    Kind.CATEGORY: Role.CATEGORY,
    Kind.DATE: Role.DATE,
    Kind.EMPTY: Role.EMPTY,
    Kind.VECTOR: Role.VECTOR,
    Kind.FORMULA: Role.MEASUREMENT,
}


class Roles(NamedTuple):
    """The columns to measure, and the role of each other one by its name."""

    used: list[int]
    left_out: dict[str, str]
    vectors: list[int]
    """Those of the used columns that hold a list of numbers in each cell."""
    categories: tuple[int, ...] = ()
    """The columns of categories. They are among the used ones only under Gower's distance."""
    notes: tuple[str, ...] = ()


def series_of(names: list[str]) -> list[int]:
    """Find the largest family of names that differ only by a number, if it is long."""
    families: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        if match := _SERIES.fullmatch(name):
            families.setdefault(match[1].casefold(), []).append(place)
    largest = max(families.values(), key=len, default=[])
    return largest if len(largest) >= _LONG_SERIES else []


def assign_roles(table: Table, options: Options) -> Roles:
    """Give each column its role. Columns that the user named are measured, whatever they hold."""
    everything, records = range(len(table.names)), np.flatnonzero(table.is_record)
    excluded, asked = find_columns(table, options.exclude), find_columns(table, options.columns)
    given = dict.fromkeys(excluded, Role.EXCLUDED)
    if options.weights:
        given[find_column(table, options.weights)] = Role.WEIGHT
    if asked:
        roles = dict.fromkeys(everything, Role.NOT_ASKED) | {
            c: _as_asked(table, c, records, options.metric) for c in asked if c not in given
        }
    else:
        roles = _inferred_roles(table, records, set(given), options)
    roles |= given
    if options.classes:
        column = find_column(table, options.classes)
        roles[column] = Role.BESIDE if is_outcome(table, column) else Role.CATEGORY
    if options.subjects:
        roles[find_column(table, options.subjects)] = Role.IDENTIFIER
    labels = {find_column(table, name) for name in options.label_columns}
    roles |= {c: Role.LABEL for c in labels if roles[c] in WITHHELD}
    categories = [c for c in everything if c not in labels and _is_category(table, c, roles[c])]
    measured = {c for c in everything if roles[c] in (Role.MEASUREMENT, Role.VECTOR)}
    if options.metric == "gower":
        measured.update(categories)
    used = [c for c in asked or everything if c in measured]
    left_out = {table.names[c]: str(roles[c]) for c in everything if c not in measured}
    if not used:
        reasons = listed([f"{name} ({why})" for name, why in left_out.items()], 10)
        hint = "`metric='gower'` measures categories. " if categories else ""
        raise InputError(
            f"No column of numbers is left to measure: {reasons}. {hint}"
            "Name a column of free text with `text`, one of molecules with `smiles`, or columns of "
            "numbers with `columns`."
        )
    if formulas := [repr(table.names[c]) for c in used if table.columns[c].kind == Kind.FORMULA]:
        raise InputError(
            f"The formulas in {listed(formulas)} have no saved values, since no spreadsheet has "
            "calculated them. Open the file in one and save it, or leave them out with `exclude`."
        )
    found = Roles(used, left_out, [c for c in used if roles[c] == Role.VECTOR], tuple(categories))
    if options.metric == "haversine":
        return _as_coordinates(table, found, is_asked=bool(asked))
    return found if options.box is None or asked else _in_a_box(table, found, np.size(options.box))


def is_outcome(table: Table, column: int) -> bool:
    """Tell a measured outcome from the numbers of classes."""
    numbers = sample_column(table.columns[column], np.flatnonzero(table.is_record)).numbers
    levels = np.unique(numbers[~np.isnan(numbers)])
    if len(levels) <= _HANDFUL or table.columns[column].kind == Kind.CATEGORY:
        return False
    if not codes.are_whole(levels):
        return True
    counts_up = levels[0] in (0, 1) and levels[-1] <= len(levels)
    return (
        len(levels) > _MOST_CODES and not counts_up and not codes.is_class_name(table.names[column])
    )


def _in_a_box(table: Table, roles: Roles, lengths: int) -> Roles:
    """Only positions wrap around. Velocities, forces and charges stand beside them."""
    names = [table.names[column] for column in roles.used]
    axes = axis_columns(names)
    if len(axes) > 1 and lengths in (1, len(axes)):
        return _keeping(roles, names, axes)
    if lengths == 1 and len(names) > 3 and not roles.vectors:
        raise InputError(
            f"One length of `box` would wrap all of {listed(names)}. Name the periodic ones with "
            "`columns`, or give a length for each."
        )
    return roles


def _keeping(roles: Roles, names: list[str], kept: list[int]) -> Roles:
    """Measure only these of the used columns, which are coordinates."""
    others = {name: str(Role.NOT_COORDINATE) for k, name in enumerate(names) if k not in kept}
    return Roles([roles.used[k] for k in kept], roles.left_out | others, [], (), roles.notes)


def _as_coordinates(table: Table, roles: Roles, *, is_asked: bool) -> Roles:
    """Find latitude and longitude by name. On a map, y is the latitude."""
    names = [table.names[column] for column in roles.used]
    pair = None if is_asked else pair_named(names, LATITUDE, LONGITUDE)
    if not pair and (pair := pair_named(names, MAP_Y, MAP_X)):
        note = f"Read {names[pair[0]]!r} as the latitude, and {names[pair[1]]!r} as the longitude."
        roles = roles._replace(notes=(note,))
    return _keeping(roles, names, pair) if pair else roles


def roles_beside(table: Table, excluded: list[int]) -> dict[str, str]:
    """Give the roles of columns that only describe rows which are measured elsewhere."""
    return {
        name: str(Role.EXCLUDED if column in excluded else _role_beside(table, column))
        for column, name in enumerate(table.names)
    }


def _role_beside(table: Table, column: int) -> Role:
    try:
        role = _role_alone(table, column, np.flatnonzero(table.is_record))[0]
    except InputError:  # Whether it numbers the rows does not matter here.
        return Role.BESIDE
    return Role.BESIDE if role in (Role.MEASUREMENT, Role.VECTOR) else role


def _is_category(table: Table, column: int, role: Role) -> bool:
    if role == Role.CATEGORY:
        return not codes.is_result(table.names[column])
    is_text = role == Role.TEXT and table.columns[column].kind == Kind.TEXT
    return is_text and holds_categories(table, column)


def _as_asked(table: Table, column: int, records: Indices, metric: str | None) -> Role:
    kind = sample_column(table.columns[column], records[:: len(records) // _JUDGED_ROWS + 1]).kind
    if metric == "gower" and kind in (Kind.TEXT, Kind.CATEGORY):
        return Role.CATEGORY
    if kind in (Kind.DATE, Kind.OTHER, Kind.CATEGORY):
        what = "dates or times" if kind == Kind.DATE else "values of a type that cannot be measured"
        raise InputError(
            f"The column {table.names[column]!r} holds {what}. Turn them into numbers first."
        )
    return Role.VECTOR if kind == Kind.VECTOR else Role.MEASUREMENT


def _inferred_roles(
    table: Table, records: Indices, excluded: set[int], options: Options
) -> dict[int, Role]:
    roles: dict[int, Role] = {}
    numbers: dict[int, Floats] = {}
    for column in range(len(table.names)):
        if column in excluded:
            roles[column] = Role.EXCLUDED
            continue
        roles[column], values = _role_alone(table, column, records)
        if roles[column] == Role.MEASUREMENT and values is not None:
            numbers[column] = values
    vectors = [column for column, role in roles.items() if role == Role.VECTOR]
    if len(vectors) > 1:
        names = listed([repr(table.names[column]) for column in vectors])
        raise InputError(f"Several columns hold vectors: {names}. Choose with `columns`.")
    if vectors:
        return roles | dict.fromkeys(numbers, Role.BESIDE_VECTORS)
    if len(numbers) > 1:
        roles |= _roles_among_others(table, numbers, records, options.metric)
        roles |= _roles_of_labels(table, options, numbers)
    return roles


def _role_alone(table: Table, column: int, records: Indices) -> tuple[Role, Floats | None]:
    """Judge a column without regard to the others, and give its numbers. All rows count."""
    name, source = table.names[column], table.columns[column]
    may_be_result = (
        name.startswith(("outlier", "is_", "cluster_name")) or "is_outlier" in table.column_of
    )
    if may_be_result and _RESULT.fullmatch(name):
        return Role.RESULT, None
    if name in table.keys:
        return Role.IDENTIFIER if source is table.row_names else Role.CATEGORY, None
    kind, values = sample_column(source, records)
    is_row_names = column == 0 and has_row_names(table)
    if kind == Kind.TEXT and is_row_names:
        return Role.IDENTIFIER, None
    if kind in _BY_KIND:
        return _BY_KIND[kind], None
    if not len(values := values[~np.isnan(values)]):
        is_censored = kind == Kind.NUMBER and _has_quantities(table, column)
        return Role.MEASUREMENT if is_censored else Role.EMPTY, None
    if codes.is_date(name, values):
        return Role.DATE, None
    is_alone = len(table.names) <= 2
    if codes.are_whole(values) and (
        is_row_names or codes.is_identifier(name, values, is_alone=is_alone)
    ):
        return Role.IDENTIFIER, None
    if source.kind == Kind.TEXT and codes.is_written_as_code(source.cells(records[:50]).tolist()):
        return Role.IDENTIFIER, None
    return Role.MEASUREMENT, values


def _has_quantities(table: Table, column: int) -> bool:
    """A column of nothing but ``<0.01`` has no numbers, and yet is not empty."""
    source = table.columns[column]
    if source.kind != Kind.TEXT:
        return False
    return any(map(is_quantity, set(source.text[table.is_record].tolist())))


def _roles_among_others(
    table: Table, numbers: dict[int, Floats], records: Indices, metric: str | None
) -> dict[int, Role]:
    """Find the numbers that are no measurements, which shows only beside the other columns."""
    columns, names = list(numbers), table.names
    series = {columns[place] for place in series_of([names[column] for column in columns])}
    others = [column for column in columns if column not in series]
    whole = [column for column in others if codes.are_whole(numbers[column])]
    roles = {c: Role.CATEGORY for c in whole if codes.is_named_code(names[c], numbers[c])}
    if len(others) <= _MOST_CODES and metric not in ("jaccard", "hamming"):
        designed = [c for c in whole if codes.follows_a_design(numbers[c])]
        # A full grid of whole numbers is a set of points.
        if len(whole) < len(columns) or len(columns) > 3 or roles:
            roles |= dict.fromkeys(designed, Role.CATEGORY)
    most = min(_HANDFUL, len(records) / 4)
    few = [column for column in whole if codes.has_few_levels(numbers[column], most)]
    # Many such columns are counts, as among molecular descriptors.
    n_whole = len(whole) + sum(codes.are_whole(numbers[column]) for column in series)
    if 3 * n_whole <= 2 * len(columns) and len(few) <= _MOST_CATEGORIES:
        roles |= dict.fromkeys(few, Role.CATEGORY)
    places = [others[k] for k in place_columns([names[column] for column in others])]
    has_enough_besides = len(columns) - len(roles) > 2 + _MOST_CATEGORIES
    if len(places) == 2 and has_enough_besides and metric != "haversine":
        roles |= dict.fromkeys(places, Role.PLACE)
    positions = [whole[k] for k in position_columns([names[column] for column in whole])]
    if positions and len(columns) > len(positions) + 1:
        roles |= dict.fromkeys(positions, Role.POSITION)
    parts = [column for column in columns if column not in roles]
    roles |= dict.fromkeys(_total_columns(table, parts, records), Role.TOTAL)
    if len(series) >= 8 * len(others):
        roles = dict.fromkeys(others, Role.BESIDE_SERIES) | roles
    return roles if len(roles) < len(columns) else {}


def _total_columns(table: Table, columns: list[int], records: Indices) -> list[int]:
    """Find a column that is named as a total, and is the sum of the others."""
    named = [column for column in columns if _TOTAL.fullmatch(table.names[column])]
    if not named or len(columns) < 3:
        return []
    values = {column: sample_column(table.columns[column], records).numbers for column in columns}
    twice = np.nansum([*values.values()], axis=0)
    return [c for c in named if np.isclose(2 * values[c], twice, rtol=0.005).mean() > 0.95]


def _roles_of_labels(table: Table, options: Options, numbers: dict[int, Floats]) -> dict[int, Role]:
    """Colours may stand for a measurement, but codes that count up from 0 or 1 are classes."""
    found = {}
    if options.color_by:
        column = find_column(table, options.color_by)
        if column in numbers and codes.are_whole(levels := np.unique(numbers[column])):
            counts_up = levels[0] in (0, 1) and levels[-1] <= len(levels)
            if len(levels) <= min(_MOST_CODES if counts_up else _HANDFUL, len(table) / 3):
                found[column] = Role.CATEGORY
    if options.names and (column := find_column(table, options.names)) in numbers:
        found[column] = Role.IDENTIFIER
    return found
