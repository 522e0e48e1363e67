"""What ``cluster`` found, in a few sentences."""

from typing import TYPE_CHECKING

from mergetree.analysis.cluster import Findings
from mergetree.methods.wording import and_noise, groups
from mergetree.report.changes import changes_sentence
from mergetree.report.stability import stability_sentence
from mergetree.report.words import chance
from mergetree.runtime.arrays import Indices
from mergetree.runtime.wording import counted, figure, listed

if TYPE_CHECKING:
    from mergetree.auto.evidence import Evidence
    from mergetree.methods.partition import Partition

_FEW_ROWS, _WEAK, _RETURNS = 30, 2 / 3, 1 / 3
_FEWEST_IDLE, _IDLE = 5, 3 / 4
"""Columns of categories: in all, and for each measured one."""


def verdict(findings: Findings) -> list[str]:
    """Say what was found, whether it returns in resamples, and on what evidence it rests."""
    lead, *evidence = _finding(findings)
    numbers = findings.level.numbering.numbers
    unit = "subjects" if findings.options.subjects else "rows"
    stability = stability_sentence(findings.resampled, numbers, unit) if findings.resampled else []
    changes = [changes_sentence(findings.history.changes)] if findings.history else []
    batch, splits = _batch_warning(findings), _split_columns(findings)
    leads = _left_open(findings) if findings.other_sizes else [lead]
    return [
        *leads,
        *changes,
        *batch,
        *_subjects_warning(findings),
        *stability,
        *evidence,
        *splits,
        *_idle_categories(findings),
    ]


def _left_open(findings: Findings) -> list[str]:
    """Give both answers. The first is the one that is reported."""
    ours, other = findings.sizes.tolist(), findings.other_sizes
    answers = [
        "one cluster" if len(sizes) == 1 else f"{len(sizes):,} clusters" for sizes in (ours, other)
    ]
    sizes = [
        f" ({listed([f'{size:,}' for size in each], 6)} rows)" * (len(each) > 1)
        for each in (ours, other)
    ]
    noise = f", with {counted(findings.level.noise, 'row')} of noise" * bool(findings.level.noise)
    outliers = [f"It has {counted(len(findings.outliers), 'outlier')}."]
    return [
        f"The data leave it open: {answers[0]}{sizes[0]}, or {answers[1]}{sizes[1]}.",
        f"The first is reported{noise}.",
        *(outliers if findings.outliers and len(ours) == 1 else []),
    ]


def other_level_verdict(findings: Findings, place: int) -> list[str]:
    """Say what a level is that was not reported."""
    level, reported = findings.levels[place], findings.partition
    side = "coarser" if len(level.sizes) < reported.n_clusters else "finer"
    return [
        f"{groups(level.partition)}, at a {side} level than the reported one.",
        *evidence_sentences(level.partition, level.numbering.numbers),
        f"To report this level, with its stability, run again with `detail={place}`.",
    ]


def _batch_warning(findings: Findings) -> list[str]:
    if findings.batch is None:
        return []
    return [
        f"They mostly follow the column {findings.batch!r}, so they may be a batch effect: a "
        "difference in how the rows were measured, and not in what was."
    ]


def _subjects_warning(findings: Findings) -> list[str]:
    if (subjects := findings.followed_subjects) is None:
        return []
    return [
        f"They mostly follow the column {subjects.column!r}, so they may only tell its "
        f"{len(subjects.values):,} subjects apart. One subject's rows are not independent, so the "
        "figures here are too sure."
    ]


def _idle_categories(findings: Findings) -> list[str]:
    """Say so where the answer rests on only about half of a table."""
    variables, options = findings.level.variables, findings.options
    is_table = variables.are_telling and variables.are_named and not variables.are_markers
    if not is_table or findings.dataset.metric in ("gower", "haversine") or not variables.names:
        return []
    idle = [each for each in variables.other_categories if each.column not in options.label_columns]
    if len(idle) < max(_FEWEST_IDLE, _IDLE * len(variables.names)):
        return []
    return [
        f"That rests on {counted(len(variables.names), 'column')} of numbers: {len(idle):,} "
        "columns of categories play no part, unless the metric is gower."
    ]


def _split_columns(findings: Findings) -> list[str]:
    splits = list(findings.column_splits.items())
    if not splits:
        return []
    name, split = splits[0]
    low, high = (
        f"{size:,} near {figure(median)}"
        for size, median in zip(split.sizes, split.medians, strict=True)
    )
    others = [name for name, _ in splits[1:]]
    more = [f"So {'does' if len(others) == 1 else 'do'} {listed(others, 4)}."] if others else []
    return [f"Taken alone, {name} splits the rows in two: {low}, and {high}.", *more]


def _finding(findings: Findings) -> list[str]:
    found, method = findings.partition, findings.method
    numbers = findings.level.numbering.numbers
    if findings.renaming and findings.renaming.merges:
        before = len(findings.renaming.homes)
        lead = f"{groups(found)}{and_noise(found)}, merged by hand from {before:,}."
        return [lead, *(evidence_sentences(found, numbers) if found.is_automatic else [])]
    if found.n_clusters == 1 and found.unmerged:
        count = found.unmerged.n_clusters
        return [
            f"One cluster{and_noise(found)}: no group of subjects stands apart.",
            f"The rows alone would give {count:,}, which only tell subjects apart.",
        ]
    if found.n_clusters == 1 and findings.options.min_share and not findings.options.clusters:
        return [f"One cluster{and_noise(found)}: no group of the least size stands apart."]
    if found.is_automatic and found.n_clusters <= 1 and not findings.options.clusters:
        return _of_one(findings, and_noise(found))
    lines = method.headline(found)
    if found.is_automatic:
        return lines + evidence_sentences(found, numbers)
    if method.counts_rows and found.problem.weights is None:
        return lines + _gap_test(findings)
    return lines


def _gap_test(findings: Findings) -> list[str]:
    tendency, lines = findings.tendency, []
    if len(findings.sizes) > 1 and tendency and tendency.rows_tested:
        lines.append(
            "The data are clustered: their widest gap is wider than in data without clusters."
            if tendency.clustered
            else "The gap test does not confirm them, so they may be slices of one cloud."
        )
    summary = tendency.summary() if tendency else "not tested: it needs the rows"
    return [*lines, f"Gap test: {summary}."]


def advice(findings: Findings) -> list[str]:
    """Name the other levels."""
    found = findings.automatic
    if found is None:
        return []
    if subjects := findings.followed_subjects:
        return [f"To count each subject once, give `subjects={subjects.column!r}`."]
    if findings.other_sizes:
        return [f"For the other answer, give `clusters={len(findings.other_sizes)}`."]
    if found.n_clusters == 1 and not findings.options.clusters:
        if len(found.levels) < 2 or found.cloud is None:
            return ["To divide the rows anyway, give a number of `clusters`."]
        count, agreement = found.cloud.steadiest
        if agreement < _RETURNS:
            return [
                "To slice it into segments anyway, give any number of `clusters`. None comes back "
                f"well in resamples (the best is {count}, with agreement {agreement:.2f} of 1)."
            ]
        return [
            f"To slice it into segments anyway, try `clusters={count}`. That number comes back "
            f"best in resamples (agreement {agreement:.2f} of 1)."
        ]
    if len(found.levels) < 2:
        return []
    counts = [f"{number} ({labels.max() + 1:,})" for number, labels in enumerate(found.levels)]
    return [f"Levels for `detail`, with their numbers of groups: {listed(counts)}."]


def cautions(findings: Findings) -> list[str]:
    """Warn where a plain cut has put most rows into one group."""
    if not findings.may_be_chained:
        return []
    share = findings.sizes[0] / len(findings.partition.labels)
    return [
        f"One group holds {share:.1%} of the rows. That may be chaining: a string of close "
        "rows is enough to join distant ones. Cut at a lower height or a higher similarity, "
        f"or raise `min_samples` from {findings.partition.origin.min_samples}. "
        "`method='butina'` cannot chain."
    ]


def _of_one(findings: Findings, noise: str) -> list[str]:
    outliers = findings.outliers
    lead = f"{counted(len(outliers), 'outlier')}. Otherwise one" if outliers else "One"
    lines = [f"{lead} cluster{noise}: no group of rows stands apart.", "Gradients may exist."]
    if findings.column_splits:
        lines = [f"{lead} cluster{noise}: no group of rows stands apart in the columns together."]
    if len(findings.partition.labels) < _FEW_ROWS:
        lines.append("With so few rows, even a wide gap could be chance: look at the tree.")
    return lines


def evidence_sentences(found: "Partition", numbers: Indices) -> list[str]:
    """Say which groups have evidence, and how much the weakest has."""
    if (found.labels < 0).mean() > 1 / 2:
        return ["The clusters are dense spots in a cloud that does not fall into parts."]
    if found.n_clusters < 2:
        return []
    segments, lines = sorted(numbers[found.is_segment].tolist()), []
    if len(segments) == found.n_clusters:
        lines.append("None stands apart from its nearest: each is a slice of a larger cloud.")
    elif segments:
        which = (
            f"{segments[0]} is a segment"
            if len(segments) == 1
            else f"{listed(segments)} are segments"
        )
        lines.append(f"Of these, {which}: slices of a larger cloud, that do not stand apart.")
    return lines if found.has_segments else [*lines, _closest_two(found.evidence, numbers)]


def _closest_two(evidence: list["Evidence"], numbers: Indices) -> str:
    label = min(range(len(evidence)), key=lambda label: evidence[label].probability)
    closest = evidence[label]
    first, second = sorted(numbers[[label, closest.nearest]])
    if closest.nearest < 0:
        return "No path leads from one to another."
    subject = "They" if len(evidence) == 2 else f"The closest two, {first} and {second},"
    doubt = (
        ", which is weak evidence" if closest.significant and closest.probability < _WEAK else ""
    )
    return f"{subject} are different groups with a chance of {chance(closest.probability)}{doubt}."
