"""``analyze``, which does what ``mergetree cluster`` does."""

import os
import warnings
from collections.abc import Mapping
from numbers import Real
from typing import Any

from mergetree.analysis.cluster import find_in
from mergetree.analysis.model import Model
from mergetree.analysis.options import Dask, Grouping
from mergetree.api.analysis import Analysis
from mergetree.datasets.options import ColumnNames, Labelling
from mergetree.datasets.reading import reading_of
from mergetree.report.verdict import cautions
from mergetree.space.frames import collected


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
    **reading: Any,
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
        which clusters may be enriched.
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
    **reading
        ``transform``, ``transpose``, ``missing``, ``ordered``, ``weights``, ``metadata``,
        ``min_samples``, ``smiles``, ``text``, ``embedder``, ``use_rep``, ``values``, ``short``,
        ``sheet``, ``header``, ``encoding``, ``decimal``, ``skip``, ``na`` and ``box``, as on the
        command line.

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
    clusters, jobs = reading.pop("n_clusters", clusters), reading.pop("n_jobs", jobs)
    options = reading_of(
        columns=columns, exclude=exclude, metric=metric, scale=scale, log=log, **reading
    )
    grouping = Grouping(
        height,
        similarity,
        clusters,
        detail,
        method,
        min_cluster_size,
        bandwidth,
        resamples,
        adapt,
        within,
        column_weights,
        eps,
        exact,
    )
    labelling, dask = Labelling(names, color_by, classes), Dask(scheduler, workers)
    table = collected(table)
    findings = find_in(table, options, grouping, error, labelling, dask, jobs, map, previous)
    for message in cautions(findings):
        warnings.warn(message, stacklevel=2)
    labels = {"names": names, "color_by": color_by, "classes": classes}
    given = (
        vars(options) | vars(grouping) | labels | {"map": map, "error": error, "previous": previous}
    )
    arguments = "".join(
        f", {name}={value if isinstance(value, str | Real | list | tuple | Mapping) else ...!r}"
        for name, value in given.items()
        if value is not None
    )
    source = repr(os.fspath(table)) if isinstance(table, str | os.PathLike) else "table"
    return Analysis(table, findings, f"mergetree.analyze({source}{arguments})")
