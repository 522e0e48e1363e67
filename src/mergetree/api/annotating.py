"""Write a result into an AnnData object."""

from itertools import count
from typing import Any

import numpy as np

from mergetree.analysis.cluster import Findings
from mergetree.datasets.single_cells import LABELS_KEY, is_anndata
from mergetree.errors import InputError
from mergetree.plot.colours import cluster_color
from mergetree.report.rows import pandas_module
from mergetree.runtime.arrays import Array, Floats


def annotate(adata: Any, findings: Findings, key: str) -> None:
    """Write the labels, their colours and the map. Parts of one cluster replace only that one."""
    if not isinstance(key, str) or not key:
        raise InputError(f"`key_added` must be the name of a column, not {key!r}.")
    _require_same_cells(adata, findings)
    if f"X_{key}" in adata.obsm and key not in adata.obs and key != LABELS_KEY:
        raise InputError(f"The map would replace obsm['X_{key}']. Choose another `key_added`.")
    whole = findings.whole or findings
    if findings.whole and key in adata.obs:
        labels, colours = _written(adata, key)
    else:
        labels, colours = _labels(whole), _colours(whole)
    if findings.whole:
        labels, colours = _with_parts(labels, colours, findings)
    is_mapped = findings.whole and f"X_{key}" in adata.obsm
    places = adata.obsm[f"X_{key}"] if is_mapped else _places(whole)
    adata.obs[key] = pandas_module().Categorical(labels, list(colours))
    adata.obsm[f"X_{key}"] = places
    adata.uns[f"{key}_colors"] = list(colours.values())


def _require_same_cells(adata: Any, findings: Findings) -> None:
    dataset = findings.dataset
    index = dataset.whole and dataset.whole.row_names
    names = index.text if index else dataset.own_names
    is_same = (
        is_anndata(adata)
        and adata.n_obs == dataset.n_rows
        and (names is None or adata.obs_names.tolist() == names.tolist())
    )
    if not is_same:
        raise InputError("annotate needs an AnnData object with the analysed cells, in order.")


def _names(findings: Findings, prefix: str = "") -> list[str]:
    """Each cluster goes by the user's name for it, or else by its number."""
    level = findings.level
    numbers = enumerate(level.numbering.numbers)
    names = [level.own_names.get(label, f"{prefix}{number}") for label, number in numbers]
    if len(set(names)) < len(names):
        raise InputError("One cluster's name is another's number. Give both a name of their own.")
    return names


def _labels(findings: Findings, prefix: str = "") -> Array:
    """Give each cell its cluster's name, or None."""
    names = _names(findings, prefix)
    labels = np.full(findings.dataset.n_rows, None)
    labels[findings.dataset.used] = np.array([*names, None], object)[findings.level.labels]
    return labels


def _colours(findings: Findings) -> dict[str, str]:
    pairs = sorted(zip(findings.level.numbering.numbers.tolist(), _names(findings), strict=True))
    return {name: cluster_color(number) for number, name in pairs}


def _written(adata: Any, key: str) -> tuple[Array, dict[str, str]]:
    column = adata.obs[key].astype("category").cat
    names = list(map(str, column.categories))
    colours = list(adata.uns.get(f"{key}_colors", ()))
    colours += map(cluster_color, range(len(colours), len(names)))
    labels = np.array([*names, None], object)[column.codes.to_numpy()]
    return labels, dict(zip(names, colours, strict=False))


def _with_parts(
    labels: Array, colours: dict[str, str], findings: Findings
) -> tuple[Array, dict[str, str]]:
    """Relabel the divided cluster. Its cells that are in no part keep its own number."""
    parent, rows = str(findings.options.within), findings.dataset.used
    labels[rows] = [part or parent for part in _labels(findings, f"{parent}.")[rows]]
    present = set(labels.tolist())
    kept = {name: colour for name, colour in colours.items() if name in present}
    names = [parent, *_names(findings, f"{parent}.")]
    added = [name for name in names if name in present and name not in kept]
    return labels, kept | dict(zip(added, map(cluster_color, count(len(colours))), strict=False))


def _places(findings: Findings) -> Floats:
    places = np.full((findings.dataset.n_rows, 2), np.nan)
    if findings.charts:
        places[findings.dataset.used] = findings.charts[0].map.points
    return places
