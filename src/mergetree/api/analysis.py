"""The result of ``analyze``."""

import html
import os
from collections.abc import Mapping
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from mergetree.analysis.cluster import Findings
from mergetree.datasets.single_cells import LABELS_KEY, is_anndata
from mergetree.describe.rules import Rule, no_rule
from mergetree.hierarchy.tree import ClusterTree
from mergetree.methods.clustering import Clustering
from mergetree.model.changes import Change
from mergetree.model.model import LEFT_OUT
from mergetree.options.table import ABOUT
from mergetree.report.cluster import cluster_facts, cluster_lines
from mergetree.report.methods import cluster_sentences, paragraph
from mergetree.report.reading import notes
from mergetree.report.rows import frame_of, pandas_module
from mergetree.report.verdict import verdict
from mergetree.report.words import printable
from mergetree.runtime.arrays import Flags, Indices
from mergetree.runtime.files import protect_inputs
from mergetree.tables.writing import text_file


class _Names(list[str]):
    """A change to this list would reach no output."""

    def __setitem__(self, *_: Any) -> None:
        raise TypeError('A result does not change. Use result.renamed({0: "your name"}).')


class Analysis(Findings):
    """What ``analyze`` found. It prints as the command does, and a notebook shows its page.

    Examples
    --------
    >>> import mergetree as mt, numpy as np
    >>> x = np.random.default_rng(0).normal(size=200) + np.repeat([0, 10], [120, 80])
    >>> result = mt.analyze({"x": x})
    >>> result.verdict.split(".")[0], np.bincount(result.labels).tolist()
    ('2 clusters', [120, 80])
    """

    def __repr__(self) -> str:
        return "\n".join(map(printable, cluster_lines(self, str)))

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
        return np.ma.filled(self.dataset.for_each_row(self.level.numbers), LEFT_OUT)

    @property
    def is_partial(self) -> Flags:
        """For each input row, whether it was placed although some value was not measured."""
        dataset = self.dataset
        return np.ma.filled(dataset.for_each_row(dataset.is_partial), False)

    @property
    def verdict(self) -> str:
        """What was found, in a few plain sentences."""
        return " ".join(verdict(self))

    @property
    def notes(self) -> list[str]:
        """Each automatic choice, and each row or column that was left out."""
        return notes(self.dataset, str)

    @property
    def names(self) -> list[str]:
        """A short name for each cluster, from a known class, its rule, or its texts' words.

        ``renamed`` gives them your own.
        """
        return _Names(self.level.names_by_number)

    @property
    def level_names(self) -> list[list[str]]:
        """The names at each level, from coarse to fine."""
        return [level.names_by_number for level in self.levels]

    @property
    def typical_texts(self) -> list[list[str]]:
        """For each of the 200 largest clusters, a few texts from its middle, if there is text."""
        level = self.level
        texts = [level.typical_texts(label) for label in range(len(level.descriptions))]
        return level.numbering.spread(texts, [])

    @property
    def rules(self) -> list[Rule]:
        """For each cluster, up to three conditions on the measured columns that pick it out."""
        level = self.level
        return level.numbering.spread(level.rules, no_rule(level.variables))

    @property
    def changes(self) -> list[Change]:
        """What became of each cluster since the ``previous`` model. Empty if none was given."""
        return self.history.changes if self.history else []

    def profiles(self) -> Any:
        """Give a pandas frame with a line for each cluster and column, the most telling first.

        ``value`` is the cluster's median, ``rest`` that of all other rows, and ``auc`` the chance
        that a row of the cluster lies above one of the rest. A column of categories has a
        line for each ``category``, with its share, and free text has one for each keyword.
        ``is_measured`` is false for a column that played no part in the clusters. Genes also have
        ``log2_fold_change``, and the shares of cells that express them: ``expressed`` in the
        cluster, and ``expressed_rest``.
        """
        return pandas_module().DataFrame(self.level.profile_table())

    @property
    def importance(self) -> dict[str, float]:
        """How well each measured column tells the clusters apart, from 0 to 1, the best first."""
        return self.level.profiles.importance()

    @property
    def methods(self) -> str:
        """A paragraph for a paper: the preparation, method, seed, version and citations."""
        return paragraph(cluster_sentences(self))

    @property
    def tree(self) -> ClusterTree:
        """The hierarchy of the rows that were used."""
        return self.partition.tree

    @property
    def clustering(self) -> Clustering | None:
        """The levels, evidence and outliers of the rows that were used. None for other methods.

        Its labels always go by size, even after a refit with ``previous``.
        """
        return Clustering(self.partition) if self.partition.is_automatic else None

    def to_frame(self) -> Any:
        """Give the input's rows and index with the columns that ``-o`` adds.

        It is a Polars frame or an Arrow table if one was given, and otherwise a pandas frame. A row
        that was left out has empty cells.
        """
        given = self.given.obs if is_anndata(self.given) else self.given
        return frame_of(given, self.dataset, self.columns())

    def annotate(self, adata: Any, key_added: str = LABELS_KEY) -> None:
        """Write the clusters to ``obs[key_added]``, and the map to ``obsm["X_" + key_added]``.

        ``scanpy.pl.embedding(adata, "mergetree", color="mergetree")`` then draws them. A cell that
        is noise, or was left out, has no category. After ``within=0``, the parts of that cluster
        are "0.0", "0.1" and so on, and the other labels and the map stay as they were. A cluster
        that you have named goes by that name.
        """
        from mergetree.api.annotating import annotate  # Matplotlib is slow to import.

        annotate(adata, self, key_added)

    def to_dict(self) -> dict[str, Any]:
        """Give what ``--json`` prints."""
        return cluster_facts(self, str)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """Give the report as one page that works offline, and write it if a path is given."""
        from mergetree.report.pages.cluster import cluster_page  # Matplotlib is slow to import.

        if path is not None:
            protect_inputs(path, self.inputs)
        page = cluster_page(self, self._call(), str).html()
        if path is not None:
            with text_file(Path(path)) as text:
                text.write(page)
        return page

    def save_figures(self, folder: str | os.PathLike[str], format: str = "svg") -> list[Path]:
        """Write each figure as a file in the folder: ``"svg"``, ``"pdf"`` or ``"png"``."""
        from mergetree.report.figures import write_figures  # Matplotlib is slow to import.
        from mergetree.report.pages.cluster import cluster_drawings

        return write_figures(folder, format, cluster_drawings(self), self.inputs)

    def _call(self) -> str:
        """Spell the call that repeats the run."""
        arguments = "".join(
            f", {name}={_spelt(value)}"
            for name, value in (self.whole or self).options.given().items()
            if ABOUT[name].stage != "running"
        )
        is_file = isinstance(self.given, str | os.PathLike)
        call = f"mergetree.analyze({_spelt(self.given) if is_file else 'table'}{arguments})"
        if (renaming := self.renaming) is None:
            return call
        names = {n: name for label, name in renaming.names.items() for n in renaming.sources(label)}
        return f"{call}.renamed({dict(sorted(names.items()))!r})"


def _spelt(value: object) -> str:
    """A frame or a model has no spelling, so the reader must fill it in."""
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    return repr(value) if isinstance(value, str | Real | list | tuple | Mapping) else "..."
