"""Write a result into an AnnData object."""

from itertools import count
from typing import Any

import numpy as np

from mergetree.analysis.cluster import Findings
from mergetree.datasets.single_cells import LABELS_KEY, MAP_KEY, is_anndata
from mergetree.errors import InputError
from mergetree.plot.colours import cluster_color
from mergetree.report.rows import pandas_module
from mergetree.runtime.arrays import Array, Floats

_COLOURS_KEY = f"{LABELS_KEY}_colors"


def annotate(adata: Any, findings: Findings) -> None:
    """Write the labels, their colours and the map. Parts of one cluster replace only that one."""
    _require_same_cells(adata, findings)
    whole = findings.whole or findings
    if findings.whole and LABELS_KEY in adata.obs:
        labels, colours = _written(adata)
    else:
        labels, colours = _labels(whole), _colours(whole)
    if findings.whole:
        labels, colours = _with_parts(labels, colours, findings)
    is_mapped = findings.whole and MAP_KEY in adata.obsm
    places = adata.obsm[MAP_KEY] if is_mapped else _places(whole)
    adata.obs[LABELS_KEY] = pandas_module().Categorical(labels, list(colours))
    adata.obsm[MAP_KEY] = places
    adata.uns[_COLOURS_KEY] = list(colours.values())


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


def _labels(findings: Findings, prefix: str = "") -> Array:
    """Give each cell its cluster's number as text, or None."""
    names = [f"{prefix}{number}" for number in findings.level.numbering.numbers]
    labels = np.full(findings.dataset.n_rows, None)
    labels[findings.dataset.used] = np.array([*names, None], object)[findings.level.labels]
    return labels


def _colours(findings: Findings) -> dict[str, str]:
    numbers = sorted(findings.level.numbering.numbers.tolist())
    return {str(number): cluster_color(number) for number in numbers}


def _written(adata: Any) -> tuple[Array, dict[str, str]]:
    column = adata.obs[LABELS_KEY].astype("category").cat
    names = list(map(str, column.categories))
    colours = list(adata.uns.get(_COLOURS_KEY, ()))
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
    names = [parent, *(f"{parent}.{part}" for part in range(len(findings.sizes)))]
    added = [name for name in names if name in present and name not in kept]
    return labels, kept | dict(zip(added, map(cluster_color, count(len(colours))), strict=False))


def _places(findings: Findings) -> Floats:
    places = np.full((findings.dataset.n_rows, 2), np.nan)
    if findings.charts:
        places[findings.dataset.used] = findings.charts[0].map.points
    return places
