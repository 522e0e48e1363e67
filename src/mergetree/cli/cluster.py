"""``mergetree cluster``."""

import warnings
from collections.abc import Iterator
from pathlib import Path

from mergetree.cli.findings import Findings
from mergetree.cli.grouping import chosen_method, find_groups
from mergetree.cli.inputs import check_output, read_dataset
from mergetree.cli.labels import write_labels
from mergetree.cli.margins import parse_error
from mergetree.cli.options import Grouping, Reading, Running
from mergetree.cli.terminal import aligned, counted, show
from mergetree.cli.waiting import showing_progress

_SHOWN = 10


def run_cluster(
    file: Path,
    reading: Reading,
    options: Grouping,
    names: str | None,
    output: Path | None,
    running: Running,
) -> None:
    """Find the file's groups, print them and write the labels."""
    chosen_method(options)
    check_output(output, file)
    errors = None if options.error is None else parse_error(options.error)
    with showing_progress(is_exact=not reading.short):
        dataset = read_dataset(file, reading, keeps_units=options.height is not None)
        row_names = dataset.row_names(names) if names or dataset.labels is not None else None
        findings = Findings(
            dataset, options, find_groups(dataset, options, running.jobs), errors, row_names
        )
        lines, facts = ([], findings.facts()) if running.json else (list(_summary(findings)), {})
        lines += write_labels(output, dataset, findings.columns()) if output else []
    _warn_of_chaining(findings)
    show(lines, facts, running.json)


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
    shown, rest = sizes[:_SHOWN], sizes[_SHOWN:]
    columns = {
        "cluster": list(map(str, range(len(shown)))),
        "rows": [f"{size:,}" for size in shown],
        "share": [f"{size / len(groups.labels):.1%}" for size in shown],
    }
    if groups.is_core is not None:
        columns["core"] = [
            f"{(groups.labels[groups.is_core] == k).sum():,}" for k in range(len(shown))
        ]
    alignments = ">" * len(columns) + "<<"
    columns["representative"] = list(map(findings.title, findings.representatives(_SHOWN).tolist()))
    columns["set apart by"] = findings.distinctions(_SHOWN)
    filled = [[title, *cells] for title, cells in columns.items() if any(cells)]
    lines = aligned(list(zip(*filled, strict=True)), alignments)
    if len(rest):
        lines.append(
            f"... and {len(rest):,} more with {counted(rest.sum(), 'row')}; "
            f"{(rest == 1).sum():,} of them are single rows."
        )
    return lines


def _outliers(findings: Findings) -> list[str]:
    outliers = findings.groups.outliers
    lines = [f"  {findings.title(each.row)}: {findings.reason(each)}" for each in outliers[:_SHOWN]]
    more = f", the furthest {_SHOWN}" if len(outliers) > _SHOWN else ""
    return [f"{counted(len(outliers), 'outlier')}{more}:", *lines] if outliers else []


def _warn_of_chaining(findings: Findings) -> None:
    sizes, groups = findings.sizes, findings.groups
    share = sizes[:1].sum() / len(groups.labels)
    if groups.method == "single" and share > 0.5 and sizes[0] > 10 * sizes[1:2].sum():
        warnings.warn(
            f"One group holds {share:.1%} of the rows. That may be chaining: a string of close "
            "rows is enough to join distant ones. Cut at a lower height or a higher similarity, "
            f"or raise --min-samples from {groups.tree.origin.min_samples}.",
            stacklevel=1,
        )
