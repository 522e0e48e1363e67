"""What was read, left out and scaled."""

from mergetree.datasets.dataset import Source
from mergetree.datasets.roles import Role
from mergetree.prepare.transforms import TRANSFORMS
from mergetree.report.words import Spelling, finite
from mergetree.runtime.arrays import Array
from mergetree.runtime.wording import counted, listed
from mergetree.space.origin import Origin

_FEW = 12
_LONGEST_NAME, _LISTED = 90, 40
_UNITS = {
    "haversine": "km",
    "cosine": "1 - cosine similarity",
    "correlation": "1 - Pearson's correlation",
    "spearman": "1 - Spearman's correlation",
    "braycurtis": "Bray-Curtis dissimilarity, from 0 to 1",
    "gower": "Gower's distance, from 0 to 1",
    "jaccard": "1 - Tanimoto similarity",
    "hamming": "the share of columns that differ",
    "precomputed": "the given distances",
}
_SCALED = {
    "zscore": "standard deviations",
    "range": "shares of each column's range",
    "robust": "interquartile ranges",
}


def notes(dataset: Source, spell: Spelling) -> list[str]:
    """List each automatic choice, and each column's role."""
    lines = list(map(spell, dataset.notes))
    if representation := dataset.recipe.representation:
        width = len(dataset.columns) or dataset.recipe.width  # Sparse columns have no names.
        lines.append(f"Measured {representation}, with {counted(width, 'column')}.")
    elif dataset.columns:
        lines.append(f"Columns used ({len(dataset.columns):,}): {listed(dataset.columns)}")
    if dataset.recipe.left_out:
        unasked = [*dataset.recipe.left_out.values()].count(Role.NOT_ASKED)
        roles = [
            f"{name} ({role})"
            for name, role in dataset.recipe.left_out.items()
            if role != Role.NOT_ASKED or unasked <= _FEW
        ]
        if unasked > _FEW:
            roles.append(f"{unasked:,} that were {Role.NOT_ASKED}")
        lines.append(f"Columns left out: {listed(roles, _LISTED)}")
    return lines


def describe(
    dataset: Source, origin: Origin | None, spell: Spelling, *, says_min_samples: bool = True
) -> list[str]:
    """Say it all in lines."""
    rows, unused = counted(dataset.n_rows, "row"), dataset.n_rows - len(dataset.used)
    lines = [f"Read {rows} from {dataset.source}: {len(dataset.used):,} used, {unused:,} left out."]
    lines += notes(dataset, spell)
    if origin is None:
        return lines
    lines.append(
        f"Metric: {origin.metric}. Distances are in these units: {height_units(dataset, origin)}."
    )
    if origin.box:
        lines.append(f"Periodic box: {' x '.join(f'{each:g}' for each in origin.box)}.")
    if origin.min_samples > 1 and says_min_samples:
        lines.append(
            f"In the tree, a row joins others once {origin.min_samples} rows, itself included, "
            "are near."
        )
    if origin.recall is not None and not dataset.short:
        lines.append(
            "The rows are many, so their neighbours are approximate, and so are the outliers' "
            f"distances. The recall is {origin.recall:.1%}: so many sampled rows had their nearest "
            f"found. {spell('`exact`')} turns that off."
        )
    elif origin.recall is not None:
        lines.append(
            "This is a short tree, not the exact one: groups may be split, never wrongly "
            f"joined. It found the nearest neighbour of {origin.recall:.1%} of sampled rows."
        )
    return lines


def reading_facts(dataset: Source, origin: Origin | None, spell: Spelling) -> dict[str, object]:
    """Say the same for a program."""
    facts: dict[str, object] = {
        "rows": dataset.n_rows,
        "rows_used": len(dataset.used),
        "rows_partial": int(dataset.is_partial.sum()),
        "columns": list(dataset.columns),
        "columns_left_out": dataset.recipe.left_out,
        "notes": notes(dataset, spell),
    }
    if origin is None:
        return facts
    return facts | {
        "metric": origin.metric,
        "scale": _scaling(origin),
        "height_units": height_units(dataset, origin),
        "min_samples": origin.min_samples,
        "box": list(map(finite, origin.box)) or None,
        "tree": origin.kind,
        "recall": origin.recall,
    }


def height_units(dataset: Source, origin: Origin) -> str:
    """Name the units of the tree's heights."""
    if origin.kind == "field":
        return "the field's values"
    if origin.metric in _UNITS:
        return _UNITS[origin.metric]
    if origin.scaling:
        weighted = ", times the columns' weights" if dataset.recipe.column_weights else ""
        if origin.scaling.method == "none":
            return f"the columns' own{weighted}"
        return f"{_SCALED[origin.scaling.method]} (after {origin.scaling.method} scaling){weighted}"
    if origin.transform:
        return TRANSFORMS[origin.transform]
    return "natural logarithms" if dataset.recipe.log_floors else "the columns' own"


def row_title(dataset: Source, row: int, names: Array | None) -> str:
    """Name a used row, and say where to find it."""
    place, name = int(dataset.used[row]), "" if names is None else str(names[row]).strip()
    if not name:
        return dataset.place(place)
    if not dataset.table:  # The nodes of a graph have no rows in the file.
        return f"{dataset.noun} {name}"
    name = name if len(name) <= _LONGEST_NAME else name[:_LONGEST_NAME] + "…"
    lines = dataset.table.lines
    where = f"row {place}" if lines is None else f"line {lines[place]}"
    return f"no. {name} ({where})" if name.isdecimal() else f"{name} ({where})"


def _scaling(origin: Origin) -> str:
    return origin.scaling.method if origin.scaling else "none"
