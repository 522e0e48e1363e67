"""``analyze``, which does what ``mergetree cluster`` does."""

import os
import warnings
from collections.abc import Mapping
from typing import Any

from mergetree.api.analysis import Analysis
from mergetree.errors import InputError
from mergetree.model.model import Model
from mergetree.options.table import ABOUT, Box, ColumnNames, Options
from mergetree.report.verdict import cautions
from mergetree.runtime.choices import choose
from mergetree.space.frames import collected

_OF_SCIKIT_LEARN = {"n_clusters": "clusters", "n_jobs": "jobs"}


def analyze(
    table: Any,
    *,
    columns: ColumnNames = None,
    exclude: ColumnNames = None,
    names: str | None = None,
    metric: str | None = None,
    scale: str | None = None,
    log: bool | None = None,
    clusters: int | None = None,
    detail: int | None = None,
    height: float | None = None,
    similarity: float | None = None,
    method: str | None = None,
    min_cluster_size: int | None = None,
    eps: float | None = None,
    bandwidth: float | None = None,
    resamples: int | None = None,
    adapt: bool | None = None,
    exact: bool | None = None,
    within: int | None = None,
    previous: Model | str | os.PathLike[str] | None = None,
    column_weights: str | Mapping[str, float] | None = None,
    error: float | str | Mapping[str, float | str] | None = None,
    color_by: str | None = None,
    classes: str | None = None,
    map: str | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    device: Any = None,
    subjects: str | None = None,
    min_share: float | None = None,
    transform: str | None = None,
    transpose: bool | None = None,
    missing: str | None = None,
    ordered: str | None = None,
    weights: str | None = None,
    metadata: Any = None,
    box: Box = None,
    min_samples: int | None = None,
    smiles: str | None = None,
    text: str | None = None,
    embedder: str | None = None,
    use_rep: str | None = None,
    values: str | None = None,
    short: bool | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    skip: int | None = None,
    na: str | float | list[str] | None = None,
    **others: Any,
) -> Analysis:
    """Find a table's groups and outliers, exactly as ``mergetree cluster`` does.

    It decides which columns are measurements, whether they need logarithms or scaling, and how many
    clusters there are. Each choice is listed in the result's ``notes``.

    Parameters
    ----------
    table
        A frame (pandas, Polars, Arrow or DuckDB, lazy or not), an array, an AnnData object, or
        the path of any file that the command reads.
    columns, exclude
        The columns to measure, or to leave out: a list of names, ranges (``"first:last"``) or
        patterns (``"nm_*"``).
    names, color_by, classes
        The column that names the rows, one by which to colour the map, and one of known classes in
        which clusters may be enriched, or of a numeric outcome.
    map
        ``"neighbours"``, ``"components"`` or ``"sammon"``. The frame gains the map's coordinates.
    metric, scale, log
        How to measure, with the metrics of ``spanning_tree``. ``scale`` is ``"none"``,
        ``"zscore"``, ``"range"`` or ``"robust"``. ``log=True`` takes logarithms of all columns, and
        ``log=False`` of none.
    clusters, detail
        Find this many clusters, or report this level of them, where 0 is the coarsest.
    height, similarity
        Make a plain cut: link rows up to this distance apart, or at least this similar.
    method, min_cluster_size, eps, bandwidth
        ``"auto"``; ``"hdbscan"`` or ``"leaf"`` with a least size; ``"dbscan"`` with ``eps``;
        ``"single"``, ``"ward"``,
        ``"average"``, ``"complete"`` or ``"kmeans"``; ``"butina"`` with a similarity;
        ``"diverse"``, which picks ``clusters`` rows;
        ``"zahn"``; ``"potential"`` with a ``bandwidth``.
    resamples
        How many resamples measure the clusters' stability. 0 turns that off.
    adapt, exact
        As in ``find_clusters``.
    within
        Run the analysis again on the rows of this cluster, as the other options number it.
    previous
        An earlier model, or its file. Each cluster that continues one of its own keeps that one's
        number, name and colour, and ``changes`` says what happened.
    column_weights
        A weight for each column that should count more or less than 1, after scaling.
    error
        Certify the groups against this measurement error: one value, or one for each column's name.
        A value is in the column's units, or a text such as ``"5%"``.
    scheduler, workers, jobs
        Search for neighbours on Dask; the number of threads.
    subjects
        The column that says whose rows they are, where a patient, donor or sample has several.
    min_share
        The least share of the rows in any group, as 0.05.
    device
        A GPU, as in ``spanning_tree``. It also embeds text.
    seed
        The seed of the random draws. By default 0.
    transform, transpose, missing, ordered, weights, metadata, box, min_samples, values, short
        How the rows are prepared and measured, as on the command line.
    smiles, text, embedder, use_rep
        What is measured: a column of molecules, one of text, or an entry of an AnnData object.
    sheet, header, encoding, decimal, skip, na
        What a file leaves in doubt, as on the command line.
    **others
        Only ``n_clusters`` and ``n_jobs``, which are scikit-learn's names for two of the above.

    Returns
    -------
    Analysis
        The labels, the verdict and the notes, with the report and a model for new rows.

    Examples
    --------
    >>> import mergetree as mt
    >>> from sklearn.datasets import load_wine
    >>> result = mt.analyze(load_wine(as_frame=True).frame)
    >>> result.to_dict()["clusters"], result.notes[-1]
    (3, 'Columns left out: target (category)')
    """
    given = {name: value for name, value in locals().items() if name in ABOUT}
    for name, value in others.items():
        own = _OF_SCIKIT_LEARN.get(name) or choose("option", name, list(given))
        if given[own] is not None:
            raise InputError(f"`{name}` and `{own}` are one option. Give only one of them.")
        given[own] = value
    result = Analysis.of(collected(table), Options(**given))
    for message in cautions(result):
        warnings.warn(message, stacklevel=2)
    return result
