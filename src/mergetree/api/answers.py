"""The other commands: modes, differences and percolation."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from mergetree.analysis.compare import compare_all
from mergetree.analysis.modes import find_peaks
from mergetree.analysis.percolate import sweep
from mergetree.prepare.reading import options_of
from mergetree.report import modes, percolate
from mergetree.report.compare import compare_facts, compare_lines, compare_verdict
from mergetree.report.words import printable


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
    **options: Any,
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
    jobs, **options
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
    peaks = find_peaks(
        table, replace(options_of(jobs=jobs, **options), seed=seed), bandwidth, level
    )
    lines, facts = partial(modes.modes_lines, peaks, str), partial(modes.modes_facts, peaks, str)
    return Answer(" ".join(modes.verdict(peaks)), peaks.fit, lines, facts)


def analyze_differences(
    tables: Sequence[Any], *, names: str | None = None, jobs: int | None = None, **options: Any
) -> Answer:
    """Measure how far the trees of two or more tables differ, as ``mergetree compare`` does.

    Parameters
    ----------
    tables
        Two or more frames, arrays or paths.
    names
        The column by which rows are matched, if the tables describe the same items.
    jobs, **options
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
    found = compare_all(tables, replace(options_of(jobs=jobs, **options), names=names))
    lines, facts = partial(compare_lines, found, str), partial(compare_facts, found, str)
    return Answer(" ".join(compare_verdict(found)), found.matrix, lines, facts)


def analyze_percolation(
    table: Any, *, along: str | None = None, jobs: int | None = None, **options: Any
) -> Answer:
    """Follow the largest cluster as the linking distance grows, as ``mergetree percolate`` does.

    Parameters
    ----------
    table
        A frame, an array or a path.
    along
        The column from one end of which to the other a cluster must reach. By default the first.
    jobs, **options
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
    found = sweep(table, options_of(jobs=jobs, **options), along)
    lines = partial(percolate.percolate_lines, found, str)
    facts = partial(percolate.percolate_facts, found, str)
    return Answer(" ".join(percolate.verdict(found)), found.found, lines, facts)
