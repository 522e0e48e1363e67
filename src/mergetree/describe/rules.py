"""A short rule for each cluster, in the user's own columns and units."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from mergetree.datasets.advice import advising
from mergetree.datasets.opening import open_input
from mergetree.datasets.recipe import Recipe
from mergetree.describe.conditions import RuleSearch
from mergetree.describe.profiles import Profiles
from mergetree.describe.query_text import bound_text, category_text
from mergetree.describe.variables import Variables
from mergetree.errors import InputError
from mergetree.options.table import Options
from mergetree.prepare.reading import read_by
from mergetree.prepare.steps import KnownRows, as_written
from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.space.frames import collected

_NUMBERS, _CATEGORIES = 12, 8
"""So many columns, and values of categories, are tried for each rule."""
_MEMBERS, _OTHERS = 1500, 4000
_FIT = 0.65
"""A rule is given if its precision and its coverage both reach this."""


class Clause(NamedTuple):
    """One condition of a rule."""

    column: str
    operator: str
    value: float | str

    def text(self, variables: Variables) -> str:
        """Spell it for pandas."""
        if isinstance(self.value, str):
            return category_text(variables, self.column, self.operator, self.value)
        return bound_text(variables, self.column, self.operator, self.value)

    def holds(self, variables: Variables) -> Flags:
        """Test each row. One that lacks the value fails."""
        if isinstance(self.value, str):
            classes = variables.category_named(self.column)
            is_equal = np.array(
                [value.casefold() == self.value.casefold() for value in classes.values]
            )
            if self.value in classes.values:
                is_equal = np.array([value == self.value for value in classes.values])
            return ((is_equal == (self.operator == "==")) & classes.is_value)[classes.codes]
        if self.column not in variables.names:
            raise InputError(f"The rule needs {self.column!r}, which the input lacks.")
        (values,) = variables.some_numbers(np.array([variables.names.index(self.column)]))
        return values > self.value if self.operator == ">" else values < self.value


@dataclass(frozen=True)
class Rule:
    """Up to three conditions that pick out a cluster's rows. Where none fit, it matches no row.

    Attributes
    ----------
    text
        The rule as pandas' ``query`` reads it, or "no short rule fits". A column whose name pandas
        cannot spell, such as µg, is written ``@table.get('µg')``, for a frame called ``table``.
    precision
        The share of the rows that meet the rule which are in the cluster.
    coverage
        The share of the cluster's rows that meet the rule.

    Examples
    --------
    >>> import mergetree as mt, numpy as np
    >>> x = np.random.default_rng(0).normal(size=200) + np.repeat([5, 15], [120, 80])
    >>> rule = mt.analyze({"x": x}).rules[1]
    >>> rule.text, rule.precision, rule.matches({"x": [3, 12]}).tolist()
    ('x > 10', 1.0, [False, True])
    """

    clauses: tuple[Clause, ...]
    text: str
    precision: float
    coverage: float
    _recipe: Recipe = field(repr=False, compare=False)

    def __str__(self) -> str:
        return self.text

    def matches(self, frame: Any) -> Flags:
        """Flag the rows of a frame, array or file that meet the rule. Only its columns are read."""
        recipe = self._recipe
        if recipe.representation:
            dataset = read_by(recipe, KnownRows(None), frame, Options())
        else:
            with advising(can_exclude=False):
                opened = open_input(collected(frame), Options(), marks=recipe.na)
                dataset = as_written(
                    recipe.for_columns([each.column for each in self.clauses]), opened
                )
        flags = np.zeros(dataset.n_rows, np.bool_)
        flags[dataset.used] = self._met(Variables(dataset))
        return flags

    def _met(self, variables: Variables) -> Flags:
        flags = np.full(len(variables.dataset.used), bool(self.clauses))
        for clause in self.clauses:
            flags &= clause.holds(variables)
        return flags


def no_rule(variables: Variables) -> Rule:
    """Stand for a rule where none fits."""
    return Rule((), "no short rule fits", 0.0, 0.0, variables.dataset.recipe)


def rule_for(profiles: Profiles, label: int, shuffled: Indices, their_labels: Indices) -> Rule:
    """Search a sample of the rows, which come in a random order, and measure on all of them."""
    variables, is_member = profiles.variables, profiles.labels == label
    weights, is_inside = variables.dataset.weights, their_labels == label
    sides = np.flatnonzero(is_inside), np.flatnonzero(~is_inside)
    drawn = shuffled[sides[0][:_MEMBERS]], shuffled[sides[1][:_OTHERS]]
    stands_for = [
        (np.ones(len(part)) if weights is None else weights[part]) * len(side) / len(part)
        for side, part in zip(sides, drawn, strict=True)
    ]
    rows = np.concatenate(drawn)
    subjects, columns = _candidates(profiles, label, rows)
    if not subjects:
        return no_rule(variables)
    clauses = []
    conditions = RuleSearch(columns, is_member[rows], np.concatenate(stands_for)).best()
    for place, is_above, bound in sorted(conditions, key=lambda each: (each.column, each.bound)):
        name, category = subjects[place]
        if category is None:
            clauses.append(Clause(name, ">" if is_above else "<", bound))
        else:
            clauses.append(Clause(name, "==" if is_above else "!=", category))
    rule = replace(no_rule(variables), clauses=tuple(clauses))
    is_met = rule._met(variables)
    hits, met, members = (
        np.count_nonzero(flags) if weights is None else weights[flags].sum()
        for flags in (is_met & is_member, is_met, is_member)
    )
    precision, coverage = hits / (met or 1), hits / members
    if min(precision, coverage) < _FIT:
        return no_rule(variables)
    text = " and ".join(clause.text(variables) for clause in clauses)
    return replace(rule, text=text, precision=float(precision), coverage=float(coverage))


def _candidates(
    profiles: Profiles, label: int, rows: Indices
) -> tuple[list[tuple[str, str | None]], Floats]:
    """Give the most telling columns and categories, and their values in these rows."""
    variables = profiles.variables
    numbers = profiles.telling_columns(label, _NUMBERS)
    subjects: list[tuple[str, str | None]] = [(variables.names[k], None) for k in numbers]
    columns = list(variables.some_numbers(numbers, rows))
    is_member = profiles.labels[rows] == label
    values = []
    for classes in variables.categories:
        codes, width = classes.codes[rows], len(classes.values)
        ours, theirs = (
            np.bincount(codes[side], minlength=width) / side.sum()
            for side in (is_member, ~is_member)
        )
        # Of two values, the commoner in the cluster comes first, which gives "==" and not "!=".
        gains = np.maximum(ours - theirs, 0.99 * (theirs - ours))
        best = np.argsort(-gains * classes.is_value, kind="stable")[
            : min(2, classes.is_value.sum())
        ]
        values += [(gains[code], classes, code) for code in best]
    for _, classes, code in sorted(values, key=lambda each: -each[0])[:_CATEGORIES]:
        subjects.append((classes.column, classes.values[code]))
        codes = classes.codes[rows]
        columns.append(np.where(classes.is_value[codes], codes == code, np.nan))
    return subjects, np.array(columns)
