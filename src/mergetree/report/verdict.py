"""What ``cluster`` found, in a few sentences."""

from typing import TYPE_CHECKING

from mergetree.analysis.cluster import Findings
from mergetree.datasets.compatibility import RULES
from mergetree.report.stability import stability_sentence
from mergetree.report.words import chance
from mergetree.runtime.wording import counted, listed

if TYPE_CHECKING:
    from mergetree.clusters.auto.evidence import Evidence

_FEW_ROWS = 30


def verdict(findings: Findings) -> list[str]:
    """Say what was found, whether it returns in resamples, and on what evidence it rests."""
    lead, *evidence = _finding(findings)
    stability = stability_sentence(findings.stability) if findings.stability else []
    return [lead, *stability, *evidence]


def _finding(findings: Findings) -> list[str]:
    clustering, count = findings.clustering, len(findings.sizes)
    noise = f", and {counted(findings.noise, 'row')} of noise (label -1)" if findings.noise else ""
    if clustering.method in RULES:
        return [f"{counted(count, 'group')} {by_rule(findings)}."]
    if clustering.height is not None:
        level = f"height {clustering.height:g}{length_unit(findings)}"
        if findings.options.similarity is not None:
            level = f"similarity {findings.options.similarity:g}"
        by = "" if clustering.method == "single" else f" of {clustering.method} linkage"
        return [f"{counted(count, 'group')} at {level}{by}{noise}."]
    if clustering.is_automatic:
        if count > 1 or findings.options.clusters:
            return _by_evidence(findings, noise)
        return _of_one(findings, noise)
    tendency, size = findings.tendency, clustering.min_cluster_size
    if findings.dataset.weights is not None:
        return [
            f"{counted(count, 'cluster')} of weight {size} or more by HDBSCAN{noise}.",
            "With weights, there is no test for gaps, no resampling and no search for outliers.",
        ]
    lines = [f"{counted(count, 'cluster')} of at least {size} rows by HDBSCAN{noise}."]
    if count > 1 and tendency and tendency.rows_tested:
        lines.append(
            "The data are clustered: their widest gap is wider than in data without clusters."
            if tendency.clustered
            else "The gap test does not confirm them, so they may be slices of one cloud."
        )
    summary = tendency.summary() if tendency else "not tested: it needs the rows"
    return [*lines, f"Gap test: {summary}."]


def by_rule(findings: Findings) -> str:
    """Say how a fixed rule made the groups."""
    options = findings.options
    match findings.clustering.method:
        case "butina":
            near = (
                f"at least {options.similarity:g} similar to"
                if options.height is None
                else f"within {options.height:g} of"
            )
            return f"by Butina's method: each row is {near} its group's representative"
        case "diverse":
            return (
                "around a diverse pick: each representative is the row furthest from those "
                "picked before"
            )
        case "potential":
            return f"around the peaks of the potential at the bandwidth {options.bandwidth:g}"
    return "by Zahn's cut of the edges that are much longer than those around them"


def advice(findings: Findings) -> list[str]:
    """Name the other levels."""
    found = findings.automatic
    if found is None:
        return []
    if found.n_clusters == 1 and not findings.options.clusters:
        return ["To divide the rows anyway, give a number of `clusters`."]
    if len(found.levels) < 2:
        return []
    counts = [f"{number} ({labels.max() + 1:,})" for number, labels in enumerate(found.levels)]
    return [f"Levels for `detail`, with their numbers of clusters: {listed(counts)}."]


def cautions(findings: Findings) -> list[str]:
    """Warn where a plain cut has put most rows into one group."""
    if not findings.may_be_chained:
        return []
    share = findings.sizes[0] / len(findings.clustering.labels)
    return [
        f"One group holds {share:.1%} of the rows. That may be chaining: a string of close "
        "rows is enough to join distant ones. Cut at a lower height or a higher similarity, "
        f"or raise `min_samples` from {findings.clustering.tree.origin.min_samples}. "
        "`method='butina'` cannot chain."
    ]


def length_unit(findings: Findings) -> str:
    """Give the unit to write after a distance, if it has a short one."""
    return " km" if findings.clustering.tree.origin.metric == "haversine" else ""


def _of_one(findings: Findings, noise: str) -> list[str]:
    outliers = findings.outliers
    lead = f"{counted(len(outliers), 'outlier')}. Otherwise one" if outliers else "One"
    lines = [f"{lead} cluster{noise}: no group of rows stands apart.", "Gradients may exist."]
    if len(findings.clustering.labels) < _FEW_ROWS:
        lines.append("With so few rows, even a wide gap could be chance: look at the tree.")
    return lines


def _by_evidence(findings: Findings, noise: str) -> list[str]:
    found, options = findings.automatic, findings.options
    assert found is not None
    count, is_asked = found.n_clusters, options.clusters or options.detail is not None
    lines = [f"{counted(count, 'cluster')}{', as asked' if is_asked else ''}{noise}."]
    if findings.noise > len(found.labels) / 2:
        return [*lines, "The clusters are dense spots in a cloud that does not fall into parts."]
    if count < 2:
        return lines
    doubtful = [label for label, each in enumerate(found.evidence) if not each.significant]
    if len(doubtful) == count:
        lines.append("None stands apart from its nearest, so they may be slices of one cloud.")
    elif doubtful:
        which = f"cluster{'' if len(doubtful) == 1 else 's'} {listed(doubtful)}"
        lines.append(
            f"Not all stand apart from their nearest: {which} may be slices of a larger cloud."
        )
    return [*lines, _closest_two(found.evidence)]


def _closest_two(evidence: list["Evidence"]) -> str:
    label = min(range(len(evidence)), key=lambda label: evidence[label].probability)
    closest = evidence[label]
    first, second = sorted((label, closest.nearest))
    if closest.nearest < 0:
        return "No path leads from one to another."
    subject = "They" if len(evidence) == 2 else f"The closest two, {first} and {second},"
    return f"{subject} are different groups with a chance of {chance(closest.probability)}."
