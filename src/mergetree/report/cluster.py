"""What ``cluster`` found, as lines and for a program. The page shares these words."""

from collections.abc import Iterator
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np

from mergetree.analysis.cluster import Findings
from mergetree.analysis.levels import Level
from mergetree.methods.wording import length_unit
from mergetree.report.changes import HEADER as CHANGES_HEADER
from mergetree.report.changes import changes_table
from mergetree.report.descriptions import (
    description,
    description_facts,
    shortened,
)
from mergetree.report.margins import survival_facts, survival_lines
from mergetree.report.reading import describe, reading_facts, row_title
from mergetree.report.stability import SAMPLED, graded, stability_facts
from mergetree.report.verdict import advice, verdict
from mergetree.report.words import Spelling, aligned, chance, finite
from mergetree.runtime.wording import counted

if TYPE_CHECKING:
    from mergetree.auto.evidence import Evidence
    from mergetree.clusters.outliers import Outlier
    from mergetree.clusters.traits import Trait
    from mergetree.trust.tendency import Tendency

_SHOWN, _OUTLIERS, _FURTHEST, _DESCRIBED = 10, 5, 3, 1000
_EXPLAINED = 5
_DEFINED = "Stability is no evidence that clusters exist. The report defines each figure."
_LONGEST_NAME, _CHANGES = 60, 15


def cluster_lines(findings: Findings, spell: Spelling) -> Iterator[str]:
    """Say it for a person."""
    yield from read_lines(findings, spell)
    yield from ["", *verdict(findings), *map(spell, advice(findings))]
    if findings.level.is_split or findings.partition.height is not None:
        yield from ["", *_group_table(findings)]
    if findings.level.is_split:
        yield from _group_descriptions(findings)
    if findings.history:
        changes = changes_table(findings.level)
        more = [f"... and {len(changes) - _CHANGES:,} more."] if len(changes) > _CHANGES else []
        yield from ["", *aligned([CHANGES_HEADER, *changes[:_CHANGES]], "><<>>"), *more]
    if findings.outliers:
        heading, rows = far_rows(findings, _OUTLIERS)
        yield from ["", f"{heading}:"]
        yield from (f"  {title(findings, each.row)}: {reason(findings, each)}" for each in rows)
    if findings.resampled and findings.level.is_split:
        yield from ["", _DEFINED, *[SAMPLED] * findings.resampled.is_sampled]
    if findings.survival and findings.errors:
        yield from [
            "",
            *survival_lines(findings.survival, findings.level.numbering.numbers[:_SHOWN]),
        ]


def read_lines(findings: Findings, spell: Spelling) -> list[str]:
    """Say what was read. The default method's clusters do not hang on the tree's neighbourhoods."""
    clustering = findings.partition
    is_of_the_tree = not clustering.is_automatic or findings.errors is not None
    return describe(findings.dataset, clustering.origin, spell, says_min_samples=is_of_the_tree)


def cluster_facts(findings: Findings, spell: Spelling) -> dict[str, Any]:
    """Say it all for a program."""
    clustering, used = findings.partition, findings.dataset.used
    found, tendency, level = findings.automatic, findings.tendency, findings.level
    spread, stability = level.numbering.spread, findings.stability
    has_texts = level.variables.texts is not None
    facts = reading_facts(findings.dataset, clustering.origin, spell) | {
        "version": version("mergetree"),
        "method": clustering.method,
        "verdict": " ".join(verdict(findings)),
        "height": clustering.height and finite(clustering.height),
        "clusters": len(findings.sizes),
        "sizes": spread(findings.sizes.tolist(), 0),
        "noise": level.noise,
        "names": level.names_by_number,
        "is_segment": spread(clustering.is_segment.tolist(), False),
        "descriptions": spread(
            [description_facts(level, k) for k in range(len(level.descriptions))], None
        ),
        "batch": findings.batch,
        "split_columns": {name: each._asdict() for name, each in findings.column_splits.items()},
        "other_answer": findings.other_sizes or None,
        "alternatives": clustering.alternatives,
        "levels": [int(labels.max()) + 1 for labels in found.levels] if found else [],
        "topics": [_topic_facts(each) for each in findings.levels] if has_texts else [],
        "changes": [each._asdict() for each in findings.history.changes]
        if findings.history
        else [],
        "evidence": spread(
            [_evidence_facts(each, level) for each in (found.evidence if found else [])], None
        ),
        "stability": stability and stability_facts(stability),
        "representatives": spread(used[level.representatives(None)].tolist(), None),
        "categories": spread(
            [[each._asdict() for each in marks] for marks in findings.categories(_DESCRIBED)], []
        ),
        "classes": level.classes[0].column if level.enrichment else None,
        "enrichment": spread([each and each._asdict() for each in level.enrichment], None),
        "tree_length": finite(findings.tree_length),
        "outliers": [
            {"row": int(used[o.row]), "distance": finite(o.distance), "columns": dict(o.columns)}
            for o in findings.outliers
        ],
        "tendency": tendency and _tendency_facts(tendency),
    }
    return facts | (survival_facts(findings.survival, level.numbering) if findings.survival else {})


def _topic_facts(level: Level) -> list[dict[str, Any]]:
    return [
        {
            "cluster": level.numbering.number(label),
            "name": level.distinct_names[label],
            "size": int(level.sizes[label]),
            "texts": level.typical_texts(label),
        }
        for label in range(len(level.descriptions))
    ]


def _evidence_facts(evidence: "Evidence", level: Level) -> dict[str, Any]:
    return evidence._asdict() | {
        "nearest": level.numbering.number(evidence.nearest),
        "value": finite(evidence.value),
        "strength": finite(evidence.strength),
        "probability": evidence.probability,
    }


def _tendency_facts(tendency: "Tendency") -> dict[str, Any]:
    return {
        "clustered": tendency.clustered,
        "p_uniform": finite(tendency.p_uniform),
        "p_gaussian": finite(tendency.p_gaussian),
        "rows_tested": tendency.rows_tested,
    }


def title(findings: Findings, row: int) -> str:
    """Name a used row."""
    return row_title(findings.dataset, row, findings.row_names)


def the_rest(level: Level, shown: int) -> list[str]:
    """Sum up the clusters after the first few."""
    if not len(rest := level.sizes[shown:]):
        return []
    singles = f"; {(rest == 1).sum():,} of them are single rows" if (rest == 1).any() else ""
    return [f"... and {len(rest):,} more with {counted(rest.sum(), 'row')}{singles}."]


def trust(findings: Findings, level: Level, count: int) -> dict[str, list[str]]:
    """Say how far to trust each of a level's first clusters, under the titles of a table."""
    found, stability = level.partition, findings.resampled if level is findings.level else None
    apart = [
        "no (a segment)"
        if is_segment
        else ""
        if each.nearest < 0
        else f"{level.numbering.number(each.nearest)} ({chance(each.probability)})"
        for each, is_segment in zip(found.evidence[:count], found.is_segment, strict=False)
    ]
    return {
        "stability": graded(stability, count) if stability else [],
        "apart from nearest": [] if found.is_segment.all() else apart,
    }


def far_rows(findings: Findings, most: int) -> tuple[str, list["Outlier"]]:
    """Give the outliers or, without any, the furthest rows, and a heading that says which."""
    if not (outliers := findings.outliers):
        return "The furthest rows, none far enough to be flagged", findings.furthest(_FURTHEST)
    more = f", the furthest {most}" if len(outliers) > most else ""
    return f"{counted(len(outliers), 'outlier')}{more}", outliers[:most]


def reason(findings: Findings, outlier: "Outlier") -> str:
    """Say why a row is far."""
    distance = f"{outlier.distance:.3g}{length_unit(findings.partition)} from the rest"
    if outlier.distance == np.inf:
        distance = "cut off from the rest"
    return "; ".join(filter(None, [distance, _in_words(outlier.columns)]))


def _group_table(findings: Findings) -> list[str]:
    shown, clustering = findings.sizes[:_SHOWN], findings.partition
    columns = {
        "cluster": list(map(str, findings.level.numbering.numbers[:_SHOWN])),
        "rows": [f"{size:,}" for size in shown],
        "share": [f"{size / len(clustering.labels):.1%}" for size in shown],
    }
    if (weights := findings.dataset.weights) is not None:
        totals = np.bincount(clustering.labels + 1, weights)[1 : len(shown) + 1]
        columns["weight"] = [f"{total:,.6g}" for total in totals]
        columns["share"] = [f"{total / weights.sum():.1%}" for total in totals]
    alignments = ">" * len(columns) + "<" * 4
    if findings.level.is_split:
        columns["name"] = [shortened(name, _LONGEST_NAME) for name in findings.level.names[:_SHOWN]]
    columns |= trust(findings, findings.level, len(shown))
    if findings.level.variables.texts is None:
        columns["representative"] = [
            title(findings, row) for row in findings.level.representatives(len(shown)).tolist()
        ]
    filled = [[name, *cells] for name, cells in columns.items() if any(cells)]
    return aligned(list(zip(*filled, strict=True)), alignments) + the_rest(findings.level, _SHOWN)


def _group_descriptions(findings: Findings) -> Iterator[str]:
    level = findings.level
    for label, name in enumerate(level.names[:_EXPLAINED]):
        if lines := description(level, label):
            yield from ["", f"{level.numbering.number(label)}: {name}".rstrip()]
            texts = [f'  "{shortened(text, 120)}"' for text in level.typical_texts(label)[:2]]
            lines.pop("texts", None)
            yield from [
                f"  {heading.capitalize()}: {text}" for heading, text in lines.items()
            ] + texts
    if len(level.sizes) > _EXPLAINED:
        yield from ["", "The report and the profiles describe the others."]


def _in_words(found: list["Trait"]) -> str:
    # A cluster that holds nearly all rows differs from them in nothing.
    marked = [(name, shift) for name, shift in found if abs(shift) >= 0.2]
    return ", ".join(
        f"{'high' if shift > 0 else 'low'} {name} ({shift:+.1f} sd)" for name, shift in marked
    )
