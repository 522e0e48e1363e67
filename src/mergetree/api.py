"""The front door for Python: from a table to an answer, in one call."""

import html
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from mergetree.analysis.changes import Change
from mergetree.analysis.cluster import Findings, find_in
from mergetree.analysis.compare import compare_all
from mergetree.analysis.model import LEFT_OUT, Model, load_model
from mergetree.analysis.modes import find_peaks
from mergetree.analysis.options import Dask, Grouping
from mergetree.analysis.percolate import sweep
from mergetree.analysis.rules import Rule, no_rule
from mergetree.clusters.clustering import Clustering
from mergetree.clusters.stability import Stability
from mergetree.datasets.options import ColumnNames, Labelling
from mergetree.datasets.reading import reading_of
from mergetree.datasets.single_cells import LABELS_KEY, MAP_KEY, is_anndata
from mergetree.errors import InputError
from mergetree.hierarchy.tree import ClusterTree, load_tree
from mergetree.report import modes, percolate
from mergetree.report.cluster import cluster_facts, cluster_lines
from mergetree.report.compare import compare_facts, compare_lines, compare_verdict
from mergetree.report.methods import cluster_sentences, paragraph
from mergetree.report.reading import notes
from mergetree.report.rows import frame_of, pandas_module
from mergetree.report.verdict import cautions, verdict
from mergetree.report.words import printable
from mergetree.runtime.archives import MODEL_ENTRY, is_archive
from mergetree.runtime.arrays import Flags, Indices
from mergetree.runtime.files import protect_inputs
from mergetree.space.frames import collected
from mergetree.tables.writing import text_file


class Analysis:
    """What ``analyze`` found. It prints as the command does, and a notebook shows its page.

    Examples
    --------
    >>> import mergetree as mt, numpy as np
    >>> x = np.random.default_rng(0).normal(size=200) + np.repeat([0, 10], [120, 80])
    >>> result = mt.analyze({"x": x})
    >>> result.verdict.split(".")[0], np.bincount(result.labels).tolist()
    ('2 clusters', [120, 80])
    """

    def __init__(self, given: Any, findings: Findings, call: str) -> None:
        self._given, self._findings, self._call = given, findings, call

    def __repr__(self) -> str:
        return "\n".join(map(printable, cluster_lines(self._findings, str)))

    def _repr_html_(self) -> str:
        # In a frame of its own, the page's styles and scripts cannot touch the notebook.
        return (
            '<iframe sandbox="allow-scripts allow-downloads" '
            'style="width: 100%; height: 46rem; border: 0" '
            f'title="{html.escape(self.verdict)}" srcdoc="{html.escape(self.to_html())}"></iframe>'
        )

    @cached_property
    def labels(self) -> Indices:
        """A label for each input row: 0, 1, ... by size, -1 for noise, -2 for a row left out.

        After a refit with ``previous``, a cluster keeps its old number, so some may be unused.
        """
        labels = np.full(self._findings.dataset.n_rows, LEFT_OUT)
        labels[self._findings.dataset.used] = self._findings.level.numbers
        return labels

    @property
    def is_partial(self) -> Flags:
        """For each input row, whether it was placed although some value was not measured."""
        flags = np.zeros(self._findings.dataset.n_rows, np.bool_)
        flags[self._findings.dataset.used] = self._findings.dataset.is_partial
        return flags

    @property
    def verdict(self) -> str:
        """What was found, in a few plain sentences."""
        return " ".join(verdict(self._findings))

    @property
    def notes(self) -> list[str]:
        """Each automatic choice, and each row or column that was left out."""
        return notes(self._findings.dataset, str)

    @property
    def names(self) -> list[str]:
        """A short name for each cluster, from a known class, its rule, or its texts' words."""
        return self._findings.level.names_by_number

    @property
    def level_names(self) -> list[list[str]]:
        """The names at each level, from coarse to fine."""
        return [level.names_by_number for level in self._findings.levels]

    @property
    def typical_texts(self) -> list[list[str]]:
        """For each of the 200 largest clusters, a few texts from its middle, if there is text."""
        level = self._findings.level
        texts = [level.typical_texts(label) for label in range(len(level.descriptions))]
        return level.numbering.spread(texts, [])

    @property
    def rules(self) -> list[Rule]:
        """For each cluster, up to three conditions on the measured columns that pick it out."""
        level = self._findings.level
        return level.numbering.spread(level.rules, no_rule(level.variables))

    @property
    def changes(self) -> list[Change]:
        """What became of each cluster since the ``previous`` model. Empty if none was given."""
        return self._findings.history.changes if self._findings.history else []

    def profiles(self) -> Any:
        """Give a pandas frame with a line for each cluster and column, the most telling first.

        ``value`` is the cluster's median, ``rest`` that of all other rows, and ``auc`` the chance
        that a row of the cluster lies above one of the rest. For a column of categories they are
        of the share of ``category``, the one that most sets the cluster apart. ``is_measured`` is
        false for a column that played no part in the clusters.
        """
        return pandas_module().DataFrame(self._findings.level.profile_table())

    @property
    def importance(self) -> dict[str, float]:
        """How well each measured column tells the clusters apart, from 0 to 1, the best first."""
        return self._findings.level.profiles.importance()

    @property
    def methods(self) -> str:
        """A paragraph for a paper: the preparation, method, seed, version and citations."""
        return paragraph(cluster_sentences(self._findings))

    @property
    def tree(self) -> ClusterTree:
        """The hierarchy of the rows that were used."""
        return self._findings.clustering.tree

    @property
    def clustering(self) -> Clustering | None:
        """The levels, evidence and outliers of the rows that were used. None for other methods.

        Its labels always go by size, even after a refit with ``previous``.
        """
        return self._findings.automatic

    @property
    def stability(self) -> Stability | None:
        """How well the used rows' clusters return in resamples. None if none were drawn."""
        return self._findings.stability_by_number

    @property
    def model(self) -> Model:
        """What labels new rows by these clusters, and can be saved."""
        return self._findings.model

    def to_frame(self) -> Any:
        """Give the input's rows and index with the columns that ``-o`` adds.

        It is a Polars frame or an Arrow table if one was given, and otherwise a pandas frame. A row
        that was left out has empty cells.
        """
        given = self._given.obs if is_anndata(self._given) else self._given
        return frame_of(given, self._findings.dataset, self._findings.columns())

    def annotate(self, adata: Any) -> None:
        """Write the clusters to ``obs["mergetree"]``, and the map to ``obsm["X_mergetree"]``.

        ``scanpy.pl.embedding(adata, "mergetree", color="mergetree")`` then draws them. A cell that
        is noise, or was left out, has no category.
        """
        from mergetree.plot.colours import cluster_color  # Matplotlib is slow to import.

        dataset = self._findings.dataset
        names = dataset.own_names
        is_other = is_anndata(adata) and (
            adata.n_obs != dataset.n_rows
            or (names is not None and adata.obs_names.tolist() != names.tolist())
        )
        if is_other or not is_anndata(adata):
            raise InputError("annotate needs an AnnData object with the analysed cells, in order.")
        places = np.full((dataset.n_rows, 2), np.nan)
        if charts := self._findings.charts:
            places[dataset.used] = charts[0].map.points
        numbers = np.sort(self._findings.level.numbering.numbers)
        codes = np.where(self.labels < 0, -1, np.searchsorted(numbers, self.labels))
        categorical = pandas_module().Categorical.from_codes(codes, list(map(str, numbers)))
        adata.obs[LABELS_KEY] = categorical
        adata.obsm[MAP_KEY] = places
        adata.uns[f"{LABELS_KEY}_colors"] = list(map(cluster_color, numbers.tolist()))

    def to_dict(self) -> dict[str, Any]:
        """Give what ``--json`` prints."""
        return cluster_facts(self._findings, str)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """Give the report as one page that works offline, and write it if a path is given."""
        from mergetree.report.pages.cluster import cluster_page  # Matplotlib is slow to import.

        if path is not None:
            protect_inputs(path, self._findings.inputs)
        page = cluster_page(self._findings, self._call, str).html()
        if path is not None:
            with text_file(Path(path)) as text:
                text.write(page)
        return page

    def save_figures(self, folder: str | os.PathLike[str], format: str = "svg") -> list[Path]:
        """Write each figure as a file in the folder: ``"svg"``, ``"pdf"`` or ``"png"``."""
        from mergetree.report.figures import write_figures  # Matplotlib is slow to import.
        from mergetree.report.pages.cluster import cluster_drawings

        return write_figures(
            folder, format, cluster_drawings(self._findings), self._findings.inputs
        )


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


@dataclass(frozen=True, repr=False)
class Answer:
    """What ``modes``, ``compare`` or ``percolate`` found. It prints as the command does.

    Attributes
    ----------
    verdict
        What was found, in a few plain sentences.
    result
        The library's own result: a ``DensityFit``, the matrix of mergegram distances, or a
        ``Percolation``.
    """

    verdict: str
    result: Any
    _lines: Callable[[], Iterable[str]]
    _facts: Callable[[], dict[str, Any]]

    def __repr__(self) -> str:
        return "\n".join(map(printable, self._lines()))

    def to_dict(self) -> dict[str, Any]:
        """Give what ``--json`` prints."""
        return self._facts()


def analyze_modes(
    table: Any,
    *,
    bandwidth: Any = None,
    level: float = 0.95,
    seed: int = 0,
    jobs: int | None = None,
    **reading: Any,
) -> Answer:
    """Find and test the peaks of a table's density, as ``mergetree modes`` does.

    Parameters
    ----------
    table
        A frame, an array or a path.
    bandwidth, level
        As in ``density_tree``.
    seed
        The seed of the bootstrap.
    jobs, **reading
        The number of threads, and the options that read a table, as in ``analyze``.

    Returns
    -------
    Answer
        Its ``result`` is a ``DensityFit``.

    Examples
    --------
    >>> import mergetree as mt, numpy as np
    >>> values = np.random.default_rng(0).normal([0, 8], 1, (200, 2)).ravel()
    >>> mt.analyze_modes({"x": values}).result.n_significant
    2
    """
    peaks = find_peaks(table, reading_of(**reading), bandwidth, level, seed, None, jobs)
    lines, facts = partial(modes.modes_lines, peaks, str), partial(modes.modes_facts, peaks, str)
    return Answer(" ".join(modes.verdict(peaks)), peaks.fit, lines, facts)


def analyze_differences(
    tables: Sequence[Any], *, names: str | None = None, jobs: int | None = None, **reading: Any
) -> Answer:
    """Measure how far the trees of two or more tables differ, as ``mergetree compare`` does.

    Parameters
    ----------
    tables
        Two or more frames, arrays or paths.
    names
        The column by which rows are matched, if the tables describe the same items.
    jobs, **reading
        The number of threads, and the options that read a table, as in ``analyze``.

    Returns
    -------
    Answer
        Its ``result`` is the matrix of the distances between the tables' mergegrams.

    Examples
    --------
    >>> import mergetree as mt
    >>> mt.analyze_differences([[0, 1, 3, 7, 10], [0, 1, 4, 6, 10]]).to_dict()["mergegram_distance"]
    0.5
    """
    found = compare_all(tables, reading_of(**reading), names, jobs)
    lines, facts = partial(compare_lines, found, str), partial(compare_facts, found, str)
    return Answer(" ".join(compare_verdict(found)), found.matrix, lines, facts)


def analyze_percolation(
    table: Any, *, along: str | None = None, jobs: int | None = None, **reading: Any
) -> Answer:
    """Follow the largest cluster as the linking distance grows, as ``mergetree percolate`` does.

    Parameters
    ----------
    table
        A frame, an array or a path.
    along
        The column from one end of which to the other a cluster must reach. By default the first.
    jobs, **reading
        The number of threads, and the options that read a table, as in ``analyze``.

    Returns
    -------
    Answer
        Its ``result`` is what ``percolation`` gives.

    Examples
    --------
    >>> import mergetree as mt
    >>> mt.analyze_percolation([0, 1, 3, 7, 10]).result.threshold
    4.0
    """
    found = sweep(table, reading_of(**reading), along, jobs)
    lines = partial(percolate.percolate_lines, found, str)
    facts = partial(percolate.percolate_facts, found, str)
    return Answer(" ".join(percolate.verdict(found)), found.found, lines, facts)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a saved tree or model. No code from the file is run.

    Parameters
    ----------
    path
        A file that a ``save`` method, ``tree -o`` or ``cluster --save-model`` wrote.

    Returns
    -------
    ClusterTree, Model or estimator
        Whichever was saved.

    Examples
    --------
    >>> import mergetree as mt, pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mt.cluster_tree([0, 1, 3]).save(path := pathlib.Path(folder, "saved"))
    ...     mt.load(path).n_points
    3
    """
    return load_model(path) if is_archive(Path(path), MODEL_ENTRY) else load_tree(path)
