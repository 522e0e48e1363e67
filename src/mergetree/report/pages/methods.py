"""The methods paragraph of each report."""

from importlib.metadata import version

from mergetree.analysis.cluster import Findings
from mergetree.datasets.compatibility import RULES
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.transforms import TRANSFORMS
from mergetree.report.page import Section
from mergetree.report.verdict import by_rule
from mergetree.runtime.wording import counted, listed
from mergetree.space.origin import Origin

_SCALINGS = {
    "zscore": "standardised to zero mean and unit variance",
    "range": "scaled to the range 0 to 1",
    "robust": "centred on their medians and divided by their interquartile ranges",
}
_DISTANCES = {
    "precomputed": "the given distances",
    "haversine": "great-circle distance",
    "jaccard": "Tanimoto (Jaccard) distance",
    "cosine": "cosine distance",
    "correlation": "one minus Pearson's correlation",
    "spearman": "one minus Spearman's correlation",
    "braycurtis": "Bray-Curtis dissimilarity",
    "gower": "Gower's distance",
}


def methods_section(sentences: list[str], command: str) -> Section:
    """End a report with its methods and its command."""
    text = " ".join([*sentences, f"The analysis used mergetree {version('mergetree')}."])
    return Section("Methods", [text, "This repeats the run:"], command=command)


def data_sentences(dataset: Dataset, origin: Origin | None) -> list[str]:
    """Say which rows were used, and how they were prepared."""
    unused = dataset.n_rows - len(dataset.used)
    width = len(dataset.columns)
    columns = f" with {counted(width, 'variable')}" if width > 1 else ""
    left_out = f"; {unused:,} incomplete or unusable ones were left out" if unused else ""
    sentences = [f"We analysed {counted(len(dataset.used), 'observation')}{columns}{left_out}."]
    sentences += [note for note in dataset.notes if note.startswith("Fingerprints")]
    if dataset.missing is not None and dataset.metric != "gower":
        sentences.append(
            f"Missing values in {counted(int(dataset.missing.any(axis=1).sum()), 'observation')} "
            "were "
            "imputed once from similar observations, with a regression correction."
        )
    if dataset.limits:
        sentences.append("Values beyond a limit of detection were substituted.")
    steps = (
        [f"transformed to {TRANSFORMS[dataset.recipe.transform]}"]
        if dataset.recipe.transform
        else []
    )
    if dataset.recipe.log_floors:
        logged = [
            name
            for name, floor in zip(dataset.columns, dataset.recipe.log_floors, strict=True)
            if floor
        ]
        which = f" ({listed(logged)})" if 0 in dataset.recipe.log_floors else ""
        steps.append(f"log-transformed{which}")
    if origin and origin.scaling:
        steps.append(_SCALINGS[origin.scaling.method])
    if steps:
        sentences.append(f"Variables were {' and '.join(steps)}.")
    return sentences


def distance_name(origin: Origin) -> str:
    """Name the distance that the tree was built under."""
    name = _DISTANCES.get(origin.metric, f"{origin.metric.capitalize()} distance")
    if origin.min_samples == 1:
        return name
    return f"the mutual reachability of {name} (minimum samples {origin.min_samples})"


def cluster_sentences(findings: Findings) -> list[str]:
    """Describe a run of ``cluster``."""
    clustering, origin = findings.clustering, findings.clustering.tree.origin
    built = {
        "exact": "The exact minimum spanning tree",
        "short": "An approximate minimum spanning tree",
    }
    tree = built.get(origin.kind, f"A hierarchy by {clustering.method} linkage")
    sentences = [
        *data_sentences(findings.dataset, origin),
        f"{tree} was computed under {distance_name(origin)}.",
    ]
    result = counted(len(findings.sizes), "cluster")
    if clustering.method in RULES:
        sentences.append(f"We formed {result} {by_rule(findings)}.")
    elif clustering.height is not None:
        sentences.append(f"Cutting it at the height {clustering.height:g} gave {result}.")
    elif clustering.min_cluster_size:
        how = "leaves" if clustering.method == "leaf" else "excess of mass"
        sentences.append(
            f"HDBSCAN selection by {how}, with a minimum cluster size of "
            f"{clustering.min_cluster_size}, gave {result}."
        )
    else:
        sentences.append(f"{_rule(findings)} This gave {result}.")
    if not clustering.is_automatic and findings.tendency and findings.tendency.rows_tested:
        sentences.append(
            "The widest gap in the Euclidean tree was compared with 99 Monte Carlo samples of each "
            f"of two fitted nulls: {findings.tendency.summary()}."
        )
    if stability := findings.stability:
        sentences.append(
            f"The clustering was repeated on {counted(len(stability.counts), 'subsample')} of "
            f"{100 * stability.share:.2g}% of the observations, drawn without replacement. A "
            "cluster's stability is its mean Jaccard index with its best match (Hennig, 2007)."
        )
    if findings.errors:
        sentences.append(
            "Robustness to measurement error is a worst-case bound on the merge heights, not a "
            "statistical estimate."
        )
    return sentences


def _rule(findings: Findings) -> str:
    found = findings.automatic
    if found is None or found.selection is None:
        return "It was cut into a number of clusters fixed beforehand."
    rule = (
        "Small communities of the nearest-neighbour graph (Louvain's method) were joined in the "
        "order of a fitted model's probability that two groups are parts of one class."
    )
    if found.is_adapted:
        rule += (
            " The log odds were averaged over views of the data: as measured, and with their tails "
            "drawn in and their variables weighted by how well neighbours agree on them."
        )
    told = " The number of clusters was fixed beforehand." if findings.options.clusters else ""
    if findings.dataset.metric == "gower":
        rule = f"To choose clusters, each category was predicted from the other variables. {rule}"
    return rule + told
