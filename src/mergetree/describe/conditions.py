"""The few conditions on single columns that best pick out a group's rows."""

import math
from typing import NamedTuple

import numpy as np

from mergetree.runtime.arrays import Flags, Floats, Indices
from mergetree.runtime.compiling import kernel

_MOST, _STARTS = 3, 4
_COST = 0.012
"""The F-score that a further condition, or a further digit in all bounds, must gain."""


class Condition(NamedTuple):
    """That a column lies strictly above, or below, a bound. A missing value does neither."""

    column: int
    is_above: bool
    bound: float

    def holds(self, values: Floats) -> Flags:
        """Test the column's values."""
        return values > self.bound if self.is_above else values < self.bound


class RuleSearch:
    """A greedy search for the best F-score, the harmonic mean of precision and coverage."""

    def __init__(self, columns: Floats, is_member: Flags, weights: Floats) -> None:
        """``columns`` has a line for each column."""
        self._columns = np.ascontiguousarray(columns, float)
        self._orders = self._columns.argsort(axis=1)
        self._hits, self._weights = weights * is_member, weights

    def best(self) -> list[Condition]:
        """Grow a rule from each of the best single conditions, and round the best rule's bounds."""
        rules = [[first] for first in self._next_conditions([])[:_STARTS]]
        for rule in rules:  # The list grows, so that each longer rule is grown in turn.
            if len(rule) < _MOST and (following := self._next_conditions(rule)):
                rules.append(self._refined([*rule, following[0]]))
        rule = max(rules, key=lambda rule: self._score(rule) - _COST * len(rule), default=[])
        return self._rounded(rule)

    def _refined(self, rule: list[Condition]) -> list[Condition]:
        """Choose each earlier condition again, now that the later ones are known."""
        for place in range(len(rule)):
            better = self._next_conditions(rule[:place] + rule[place + 1 :])
            rule[place] = better[0] if better else rule[place]
        return rule

    def _rounded(self, rule: list[Condition]) -> list[Condition]:
        least = self._score(rule)
        for place, condition in enumerate(rule):
            least -= _COST / 2 / len(rule)
            for bounds in _roundings(condition.bound, self._columns[condition.column]):
                tried = [
                    [*rule[:place], condition._replace(bound=b), *rule[place + 1 :]] for b in bounds
                ]
                if self._score(best := max(tried, key=self._score)) >= least:
                    rule = best
                    break
        return rule

    def _passes(self, rule: list[Condition]) -> Flags:
        passes = np.ones(len(self._hits), np.bool_)
        for condition in rule:
            passes &= condition.holds(self._columns[condition.column])
        return passes

    def _score(self, rule: list[Condition]) -> float:
        passes = self._passes(rule)
        return float(
            2 * self._hits[passes].sum() / (self._weights[passes].sum() + self._hits.sum())
        )

    def _next_conditions(self, rule: list[Condition]) -> list[Condition]:
        """Give each column's best further condition, the best first."""
        found = np.zeros((len(self._columns), 3))
        counted = self._hits, self._weights, self._hits.sum()
        _best_cuts(self._columns, self._orders, self._passes(rule), *counted, found)
        ranked = np.argsort(-found[:, 0].round(9), kind="stable")[: np.count_nonzero(found[:, 0])]
        return [Condition(k, bool(found[k, 1]), float(found[k, 2])) for k in ranked.tolist()]


def _roundings(bound: float, values: Floats) -> list[list[float]]:
    """List the round numbers on both sides of a bound, the roundest first."""
    size = max(float(np.nanmax(np.abs(values))), 1e-300)
    first = -math.floor(math.log10(size))
    found = []
    for digits in range(first, min(first + 16, 300)):
        step = 10.0**-digits
        nearest = round(bound, digits)
        other = round(nearest + math.copysign(step, bound - nearest), digits)
        found.append([nearest + 0.0, other + 0.0])
    return found


@kernel
def _best_cuts(
    columns: Floats,
    orders: Indices,
    passes: Flags,
    hits: Floats,
    weights: Floats,
    members: float,
    found: Floats,
) -> None:
    """Write each column's best score, whether it keeps the rows above, and where it cuts."""
    for column in range(len(columns)):
        values = columns[column]
        all_hits = all_rows = 0.0
        for row in range(len(values)):
            if passes[row] and values[row] == values[row]:
                all_hits += hits[row]
                all_rows += weights[row]
        hits_below = rows_below = 0.0
        last = np.nan
        for row in orders[column]:
            if not passes[row]:
                continue
            if values[row] > last:
                below = 2 * hits_below / (rows_below + members)
                above = 2 * (all_hits - hits_below) / (all_rows - rows_below + members)
                if max(below, above) > found[column, 0]:
                    found[column, 0] = max(below, above)
                    found[column, 1] = above > below
                    found[column, 2] = last / 2 + values[row] / 2
            hits_below += hits[row]
            rows_below += weights[row]
            last = values[row]
