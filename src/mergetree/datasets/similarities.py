"""Tell similarities from distances, and turn the former into the latter."""

import re

import numpy as np

from mergetree.errors import InputError
from mergetree.runtime.arrays import Floats

KINDS = DISTANCES, SIMILARITIES = "distances", "similarities"
_DISTANCE = re.compile(
    r"dist|dissim|diverg|length|height|cost|\bkm\b|\bsnps?\b|mash|rmsd", re.IGNORECASE
)
_SIMILARITY = re.compile(
    r"simil|tanimoto|\bdice\b|identity|pident|\b(ani|aai|sim|corr?|tc)\b|correlation"
    r"|pearson|spearman|kendall",
    re.IGNORECASE,
)
_EITHER = re.compile(
    r"weight|score|jaccard|cosine|strength|affinity|prob|overlap|shared|freq"
    r"|\b(count|n|r|r2|rho)\b",
    re.IGNORECASE,
)


def kind_by_name(name: str) -> str | None:
    """Say what a column's name makes of its values. An empty text means that it could be either."""
    words = name.replace("_", " ")
    for pattern, kind in ((_DISTANCE, DISTANCES), (_SIMILARITY, SIMILARITIES), (_EITHER, "")):
        if pattern.search(words):
            return kind
    return None


def ask_which(what: str) -> InputError:
    """Word the refusal of values that could be either."""
    return InputError(
        f"{what} could be distances or similarities. Say which with `values='distances'` or "
        "`values='similarities'`."
    )


def as_distances(similarities: Floats) -> tuple[Floats, str]:
    """Take each from 1, or percentages from 100, and say so."""
    largest = float(np.nanmax(similarities))
    if largest > 100.001:
        raise InputError(
            f"Similarities must be at most 1, or 100 for percentages, and these reach {largest:g}. "
            "Turn them into distances first."
        )
    whole = 100 if largest > 1.00001 else 1
    # Without the rounding, 1 - 0.7 would lie just beyond a cut at the similarity 0.7.
    distances = (1 - similarities / whole).round(12).clip(0)
    return distances, f"The distance is 1 - similarity{' / 100' if whole == 100 else ''}."
