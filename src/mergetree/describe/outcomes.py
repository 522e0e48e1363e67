"""A column of numbers, such as an activity, that is reported for each cluster and not measured."""

from mergetree.datasets.columns import find_column
from mergetree.datasets.dataset import Source
from mergetree.datasets.roles import NUMBERS_BESIDE, is_outcome


def outcome_column(dataset: Source, classes: str | None) -> str | None:
    """Give the column that ``classes`` names, if it holds an outcome."""
    if classes is None or dataset.table is None:
        return None
    column = find_column(dataset.table, classes)
    name = dataset.table.names[column]
    is_beside = dataset.recipe.left_out.get(name) in NUMBERS_BESIDE
    return name if is_beside and is_outcome(dataset.table, column) else None
