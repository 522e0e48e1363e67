"""What ``cluster`` found, as lines and for a program. The page shares these words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from mergetree.analysis.cluster import Findings
from mergetree.report.margins import survival_facts, survival_lines
from mergetree.report.reading import describe, reading_facts, row_title
from mergetree.report.stability import graded, stability_facts, stability_notes
from mergetree.report.verdict import advice, length_unit, verdict
from mergetree.report.words import Spelling, aligned, chance, finite, p_value, percent
from mergetree.runtime.wording import counted

if TYPE_CHECKING:
    from mergetree.analysis.classes import Enrichment
    from mergetree.analysis.levels import ClusterDescription
    from mergetree.clusters.outliers import Outlier
    from mergetree.clusters.profiles import Trait
    from mergetree.clusters.tendency import Tendency

_SHOWN, _FURTHEST, _DESCRIBED = 10, 3, 1000
_LONGEST_NAME = 30


def cluster_lines(findings: Findings, spell: Spelling) -> Iterator[str]:
    """Say it for a person."""
    yield from describe(findings.dataset, findings.clustering.tree.origin, spell)
    yield from ["", *verdict(findings), *map(spell, advice(findings))]
    if findings.is_split or findings.clustering.height is not None:
        yield from ["", *_group_table(findings)]
    if findings.enrichment:
        yield enrichment_note(findings)
    heading, rows = far_rows(findings, _SHOWN)
    if rows:
        yield from ["", f"{heading}:"]
        yield from (f"  {title(findings, each.row)}: {reason(findings, each)}" for each in rows)
    if findings.stability:
        yield from ["", *stability_notes(findings.stability)]
    if findings.survival and findings.errors:
        yield from ["", *survival_lines(findings.survival, _SHOWN)]


def cluster_facts(findings: Findings, spell: Spelling) -> dict[str, Any]:
    """Say it all for a program."""
    clustering, used = findings.clustering, findings.dataset.used
    found, tendency = findings.automatic, findings.tendency
    facts = reading_facts(findings.dataset, clustering.tree.origin, spell) | {
        "method": clustering.method,
        "verdict": " ".join(verdict(findings)),
        "height": clustering.height and finite(clustering.height),
        "clusters": len(findings.sizes),
        "sizes": findings.sizes.tolist(),
        "noise": findings.noise,
        "alternatives": clustering.alternatives,
        "levels": [int(labels.max()) + 1 for labels in found.levels] if found else [],
        "evidence": [
            each._asdict()
            | {
                "value": finite(each.value),
                "strength": finite(each.strength),
                "probability": each.probability,
            }
            for each in (found.evidence if found else [])
        ],
        "stability": findings.stability and stability_facts(findings.stability),
        "representatives": used[findings.representatives(None)].tolist(),
        "categories": [[c._asdict() for c in marks] for marks in findings.categories(_DESCRIBED)],
        "classes": findings.classes[0].column if findings.enrichment else None,
        "enrichment": [each and each._asdict() for each in findings.enrichment],
        "tree_length": finite(findings.tree_length),
        "outliers": [
            {"row": int(used[o.row]), "distance": finite(o.distance), "columns": dict(o.columns)}
            for o in findings.outliers
        ],
        "tendency": tendency and _tendency_facts(tendency),
    }
    return facts | (survival_facts(findings.survival) if findings.survival else {})


def _tendency_facts(tendency: "Tendency") -> dict[str, Any]:
    return {
        "clustered": tendency.clustered,
        "p_uniform": finite(tendency.p_uniform),
        "p_gaussian": finite(tendency.p_gaussian),
        "rows_tested": tendency.rows_tested,
    }


def title(findings: Findings, row: int) -> str:
    """Name a used row."""
    return row_title(findings.dataset, row, findings.names)


def the_rest(findings: Findings, shown: int) -> list[str]:
    """Sum up the clusters after the first few."""
    if not len(rest := findings.sizes[shown:]):
        return []
    singles = f"; {(rest == 1).sum():,} of them are single rows" if (rest == 1).any() else ""
    return [f"... and {len(rest):,} more with {counted(rest.sum(), 'row')}{singles}."]


def descriptions(findings: Findings, count: int) -> dict[str, list[str]]:
    """Describe each of the first clusters, under the titles of a table."""
    found = findings.automatic
    return {
        "stability": graded(findings.stability, count) if findings.stability else [],
        "apart from nearest": [
            "" if each.nearest < 0 else f"{each.nearest} ({chance(each.probability)})"
            for each in (found.evidence[:count] if found else [])
        ],
        "representative": [
            title(findings, row) for row in findings.representatives(count).tolist()
        ],
        "set apart by": list(map(_in_words, findings.traits(count))),
        "categories": [
            ", ".join(f"{c.column} {c.value} ({percent(c.share)})" for c in marks)
            for marks in findings.categories(count)
        ],
        "enriched in": [_enriched(each) if each else "" for each in findings.enrichment[:count]],
    }


def enrichment_note(findings: Findings) -> str:
    """Say what was tested."""
    column = findings.classes[0].column
    test = "Fisher's exact test at 5%, corrected for the numbers of clusters and classes"
    if not any(findings.enrichment):
        return f"No cluster is enriched in a class of {column!r} ({test})."
    return f"Enrichment is in the classes of {column!r}, against all rows ({test})."


def _enriched(found: "Enrichment") -> str:
    shares = f"{percent(found.share)} against {percent(found.usual)}"
    return f"{found.value} ({shares}, {p_value(found.p)})"


def short_name(findings: Findings, cluster: "ClusterDescription") -> str:
    """Name a cluster by its words, or by its columns, or else by its representative."""
    marks = [category.value for category in cluster.categories[:2]]
    marks += [
        f"{'high' if shift > 0 else 'low'} {name}"
        for name, shift in cluster.traits
        if abs(shift) >= 0.2
    ]
    if cluster.words or marks:
        return ", ".join(cluster.words or marks[:2])
    is_smiles = findings.dataset.recipe.holds_molecules and not findings.labelling.names
    if findings.names is None or is_smiles:  # A molecule is drawn instead.
        return ""
    name = str(findings.names[cluster.representative])
    name = name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
    relation = "near" if findings.dataset.metric == "haversine" else "like"
    return name if len(cluster.members) == 1 else f"{relation} {name}"


def far_rows(findings: Findings, most: int) -> tuple[str, list["Outlier"]]:
    """Give the outliers or, without any, the furthest rows, and a heading that says which."""
    if not (outliers := findings.outliers):
        return "The furthest rows, none far enough to be flagged", findings.furthest(_FURTHEST)
    more = f", the furthest {most}" if len(outliers) > most else ""
    return f"{counted(len(outliers), 'outlier')}{more}", outliers[:most]


def reason(findings: Findings, outlier: "Outlier") -> str:
    """Say why a row is far."""
    distance = f"{outlier.distance:.3g}{length_unit(findings)} from the rest"
    if outlier.distance == np.inf:
        distance = "cut off from the rest"
    return "; ".join(filter(None, [distance, _in_words(outlier.columns)]))


def _group_table(findings: Findings) -> list[str]:
    shown, clustering = findings.sizes[:_SHOWN], findings.clustering
    columns = {
        "cluster": list(map(str, range(len(shown)))),
        "rows": [f"{size:,}" for size in shown],
        "share": [f"{size / len(clustering.labels):.1%}" for size in shown],
    }
    if (weights := findings.dataset.weights) is not None:
        totals = np.bincount(clustering.labels + 1, weights)[1 : len(shown) + 1]
        columns["weight"] = [f"{total:,.6g}" for total in totals]
        columns["share"] = [f"{total / weights.sum():.1%}" for total in totals]
    alignments = ">" * len(columns) + "<" * 6
    columns |= descriptions(findings, len(shown))
    filled = [[name, *cells] for name, cells in columns.items() if any(cells)]
    return aligned(list(zip(*filled, strict=True)), alignments) + the_rest(findings, _SHOWN)


def _in_words(found: list["Trait"]) -> str:
    # A cluster that holds nearly all rows differs from them in nothing.
    marked = [(name, shift) for name, shift in found if abs(shift) >= 0.2]
    return ", ".join(
        f"{'high' if shift > 0 else 'low'} {name} ({shift:+.1f} sd)" for name, shift in marked
    )
