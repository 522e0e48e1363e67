"""``mergetree cluster``."""

import warnings
from collections.abc import Iterator
from pathlib import Path

from mergetree.cli.dataset import Dataset
from mergetree.cli.findings import Findings
from mergetree.cli.grouping import LINKAGES, chosen_method, find_groups
from mergetree.cli.inputs import read_dataset
from mergetree.cli.margins import parse_error
from mergetree.cli.options import Dask, Grouping, Reading, Reporting, Running
from mergetree.cli.outputs import check_outputs, write_labels, write_page
from mergetree.cli.terminal import aligned, show
from mergetree.cli.waiting import showing_progress
from mergetree.errors import InputError
from mergetree.tables.columns import Labelling

_SHOWN = 10


def run_cluster(
    file: Path,
    reading: Reading,
    options: Grouping,
    names: str | None,
    output: Path | None,
    reporting: Reporting,
    dask: Dask,
    running: Running,
    command: str,
) -> None:
    """Find the file's groups, print them and write the labels."""
    chosen_method(options)
    check_outputs([file], output, reporting.report)
    if reporting.color_by and not reporting.report:
        raise InputError("--color-by colours the report. Name one with --report.")
    errors = None if options.error is None else parse_error(options.error)
    with showing_progress(is_exact=not reading.short):
        dataset = _read(file, reading, options, dask, Labelling(names, reporting.color_by))
        row_names = dataset.given_names(names)
        dataset.given_names(reporting.color_by)  # A misspelt name should fail before the work.
        findings = Findings(
            dataset, options, find_groups(dataset, options, running.jobs), errors, row_names
        )
        lines, facts = ([], findings.facts()) if running.json else (list(_summary(findings)), {})
        html = ""
        if reporting.report:
            from mergetree.cli.pages.cluster import cluster_page

            html = cluster_page(findings, reporting.color_by, command).html()
        lines += write_labels(output, dataset, findings.columns()) if output else []
        lines += write_page(reporting.report, html)
    for message in findings.warnings():
        warnings.warn(message, stacklevel=1)
    show(lines, facts, running.json)


def _read(
    file: Path, reading: Reading, options: Grouping, dask: Dask, labelling: Labelling
) -> Dataset:
    keeps_units = options.height is not None
    if not dask:
        return read_dataset(file, reading, labelling, keeps_units=keeps_units)
    from mergetree.cli.remote import read_remotely  # Dask is an extra.

    if (method := chosen_method(options)) in LINKAGES:
        raise InputError(f"--method {method} does not run on Dask.")
    min_samples = 1 if method == "single" or options.clusters else options.min_cluster_size or 5
    return read_remotely(file, reading, labelling, dask, min_samples, keeps_units=keeps_units)


def _summary(findings: Findings) -> Iterator[str]:
    yield from findings.dataset.describe(findings.groups.tree.origin)
    yield ""
    yield from findings.verdict()
    is_one = len(findings.sizes) == 1 and not findings.noise and findings.groups.height is None
    for section in ([] if is_one else _group_table(findings), _outliers(findings)):
        if section:
            yield from ["", *section]
    if findings.survival:
        yield from ["", *findings.survival.lines(_SHOWN)]


def _group_table(findings: Findings) -> list[str]:
    sizes, groups = findings.sizes, findings.groups
    shown = sizes[:_SHOWN]
    columns = {
        "cluster": list(map(str, range(len(shown)))),
        "rows": [f"{size:,}" for size in shown],
        "share": [f"{size / len(groups.labels):.1%}" for size in shown],
    }
    if groups.is_core is not None:
        columns["core"] = [
            f"{(groups.labels[groups.is_core] == k).sum():,}" for k in range(len(shown))
        ]
    alignments = ">" * len(columns) + "<<<"
    columns["nearest"] = findings.separations(_SHOWN)
    columns["representative"] = list(map(findings.title, findings.representatives(_SHOWN).tolist()))
    columns["set apart by"] = findings.distinctions(_SHOWN)
    filled = [[title, *cells] for title, cells in columns.items() if any(cells)]
    return aligned(list(zip(*filled, strict=True)), alignments) + findings.the_rest(_SHOWN)


def _outliers(findings: Findings) -> list[str]:
    heading, rows = findings.listed_rows(_SHOWN)
    lines = [f"  {findings.title(each.row)}: {findings.reason(each)}" for each in rows]
    return [f"{heading}:", *lines] if rows else []
