"""All profiles as one long table, in which a share can be read down the clusters."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from mergetree.describe.classes import Classes
from mergetree.describe.descriptions import DESCRIBED
from mergetree.describe.profiles import Block, Profiles
from mergetree.hierarchy.cuts import members_of
from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.space.numbers import is_sparse

_CATEGORIES, _KEYWORDS = 50, 10
"""So many of a column's commonest categories have a line in every cluster."""
Lines = dict[str, Array]


def profile_table(profiles: Profiles, *, is_brief: bool = False) -> Lines:
    """Give each cluster's lines, the most telling first.

    A brief one has no columns of an embedding, and no figures of expression.
    """
    parts = list(_parts(profiles, is_brief=is_brief))
    table = {title: np.concatenate([part[title] for part in parts]) for title in parts[0]}
    if profiles.variables.dataset.genes and not is_brief:
        blank = np.full(len(table["auc"]) - len(parts[0]["auc"]), np.nan)
        table |= {title: np.append(each, blank) for title, each in _expression(profiles).items()}
    # Of the two categories of a column, the one that the cluster has more of comes first.
    strengths = profiles.strengths(table["auc"]).round(12)
    is_behind = (
        ~table["is_measured"] if profiles.variables.are_markers else np.zeros(len(strengths))
    )
    order = np.lexsort((table["auc"] < 0.5, -strengths, is_behind, table["cluster"]))
    return {title: cells[order] for title, cells in table.items()}


def _parts(profiles: Profiles, *, is_brief: bool) -> Iterator[Lines]:
    variables = profiles.variables
    if variables.are_telling or not (is_brief or variables.vocabulary):
        yield _of_numbers(profiles.numbers, is_measured=True)
    yield _of_numbers(profiles.other_numbers, is_measured=False)
    for columns, is_measured in ((variables.categories, True), (variables.other_categories, False)):
        yield from (_of_categories(profiles, each, is_measured=is_measured) for each in columns)
    if variables.vocabulary and variables.text_column:
        is_measured = bool(variables.dataset.recipe.embedder)
        for label, rows in enumerate(members_of(profiles.labels)[:DESCRIBED]):
            words = variables.vocabulary.telling_terms(rows, _KEYWORDS)
            value, rest = variables.vocabulary.shares(rows, words)
            yield _shares(
                np.full(len(words), label), variables.text_column, words, value, rest, is_measured
            )


def _of_numbers(block: Block, *, is_measured: bool) -> Lines:
    width, count = block.found.auc.shape
    return {
        "cluster": np.tile(np.arange(count), width),
        "column": np.array(block.names, object).repeat(count),
        **{title: each.ravel() for title, each in block.found._asdict().items()},
        "category": np.full(width * count, None),
        "is_measured": np.full(width * count, is_measured),
    }


def _of_categories(profiles: Profiles, classes: Classes, *, is_measured: bool) -> Lines:
    labels, weights = profiles.labels, profiles.variables.dataset.weights
    count, common = int(labels.max()) + 1, np.flatnonzero(classes.is_value)[:_CATEGORIES]
    telling = classes.most_telling(labels, weights)[0]
    rare = np.flatnonzero(~np.isin(telling, common) & classes.is_value[telling])
    own = np.append(np.arange(count).repeat(len(common)), rare)
    codes = np.append(np.tile(common, count), telling[rare])
    value, rest = classes.shares(labels, weights, own, codes)
    return _shares(
        own, classes.column, [classes.values[k] for k in codes], value, rest, is_measured
    )


def _shares(
    labels: Indices,
    column: str,
    categories: list[str],
    value: Floats,
    rest: Floats,
    is_measured: bool,
) -> Lines:
    return {
        "cluster": labels,
        "column": np.full(len(labels), column, object),
        "value": value,
        "rest": rest,
        "auc": (1 + value - rest) / 2,
        "category": np.array(categories, object),
        "is_measured": np.full(len(labels), is_measured),
    }


def _expression(profiles: Profiles) -> Lines:
    """The fold change is scanpy's, from the means of the logarithms. Scaled values have none."""
    values, groups = profiles.variables.numbers, profiles.labels + 1
    members = csr_array((np.ones(len(groups), np.float32), (groups, np.arange(len(groups)))))
    sizes = np.bincount(groups)[1:, None]

    def means(cells: Array) -> tuple[Floats, Floats]:
        sums = members @ cells
        sums = np.asarray(sums.toarray() if is_sparse(sums) else sums, float)
        with np.errstate(invalid="ignore", divide="ignore"):
            return sums[1:] / sizes, (sums.sum(axis=0) - sums[1:]) / (len(groups) - sizes)

    is_scaled = values.min() < 0
    shares, (ours, theirs) = means(values > 0), means(values)
    with np.errstate(invalid="ignore", over="ignore"):
        folds = np.log2((np.expm1(ours) + 1e-9) / (np.expm1(theirs) + 1e-9))
    found = {"log2_fold_change": folds, "expressed": shares[0], "expressed_rest": shares[1]}
    return {title: np.where(is_scaled, np.nan, each.T.ravel()) for title, each in found.items()}
