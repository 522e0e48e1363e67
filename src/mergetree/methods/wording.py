"""Words that the methods share."""

from mergetree.methods.partition import Partition
from mergetree.runtime.wording import counted
from mergetree.space.origin import Origin

_DISTANCES = {
    "precomputed": "the given distances",
    "haversine": "great-circle distance",
    "jaccard": "Tanimoto (Jaccard) distance",
    "cosine": "cosine distance",
    "correlation": "one minus Pearson's correlation",
    "spearman": "one minus Spearman's correlation",
    "braycurtis": "Bray-Curtis dissimilarity",
    "gower": "Gower's distance (Gower, 1971)",
}


def distance_name(origin: Origin, *, is_plain: bool = False) -> str:
    """Name the distance that the tree was built under."""
    name = _DISTANCES.get(origin.metric, f"{origin.metric.capitalize()} distance")
    name += " to the nearest periodic image" if origin.box else ""
    if origin.min_samples == 1 or is_plain:
        return name
    return f"the mutual reachability of {name} (minimum samples {origin.min_samples})"


def length_unit(found: Partition) -> str:
    """Give the unit to write after a distance, if it has a short one."""
    return " km" if found.origin.metric == "haversine" else ""


def groups(found: Partition) -> str:
    """Count the clusters, which have evidence, and the segments, which have none."""
    segments = int(found.is_segment.sum())
    parts = {"cluster": found.n_clusters - segments, "segment": segments}
    return " and ".join(counted(n, noun) for noun, n in parts.items() if n) or "0 clusters"


def and_noise(found: Partition) -> str:
    """Count the noise, to follow a number of groups."""
    noise = int((found.labels < 0).sum())
    return f", and {counted(noise, 'row')} of noise (label -1)" if noise else ""


def suggested(found: Partition) -> list[str]:
    """Say so if the number of groups was not the user's."""
    if found.problem.options.has_cut:
        return []
    return ["That number is a suggestion: it agrees best with the default method."]
