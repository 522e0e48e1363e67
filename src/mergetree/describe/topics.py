"""The words and pairs of words that tell a group's texts from the others."""

import re
from functools import cache
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from mergetree.datasets.dataset import Source
from mergetree.datasets.roles import Role
from mergetree.runtime.arrays import Array, Indices

_TERMS, _JUDGED_CELLS = 3, 500
_WORD = r"[^\W\d_]+(?:['-][^\W\d_]+)*"
"""A word keeps its apostrophe or hyphen, so that "didn't" and "top-ups" leave no scraps."""
_PAIR_BONUS = 1.5
"""A pair says more than either word, so it wins if most uses of the word are in it."""
_MEANINGFUL = (
    "amount bill call detail empty fill find fire front full interest mill move name part "
    "serious side system thick thin top twice"
)
"""scikit-learn counts these as stop words, though a topic can be about them."""
_FILLERS = "did didnt does doesnt doing dont got hello hi im ive just know like need thanks want"
_PARTICLES = {"up", "ups", "out", "outs", "off", "back", "down"}


def prose_column(dataset: Source) -> str | None:
    """Find the column of free text: the embedded one, or the wordiest if it mostly differs."""
    if dataset.recipe.embedder:
        return dataset.columns[0]
    if not dataset.table:
        return None
    lengths = {}
    for name, role in dataset.recipe.left_out.items():
        if role == Role.TEXT:
            rows = dataset.used[:: len(dataset.used) // _JUDGED_CELLS + 1]
            cells = dataset.column(name).cells(rows).tolist()
            if 2 * len(set(cells)) > len(cells):
                lengths[name] = float(np.median([len(cell.split()) for cell in cells]))
    wordiest = max(lengths, key=lengths.__getitem__, default=None)
    return wordiest if wordiest and lengths[wordiest] > 3 else None


class Vocabulary:
    """Which texts use each term."""

    def __init__(self, texts: list[str]) -> None:
        from sklearn.feature_extraction.text import CountVectorizer  # Slow to import.

        counter = CountVectorizer(binary=True, analyzer=_terms_of)
        # The last document keeps the vocabulary from being empty.
        uses = counter.fit_transform([*texts, "padding"])[:-1]
        self._uses, self._terms = _plurals_folded(uses, counter.get_feature_names_out())
        self._usual = np.bincount(self._uses.indices, minlength=len(self._terms)) / len(texts)

    def telling_terms(self, rows: Indices) -> list[str]:
        """Rank terms by their share of these rows, times the log of how unusual that share is."""
        used, counts = np.unique(self._uses[rows].indices, return_counts=True)
        terms, shares = self._terms[used].tolist(), counts / len(rows)
        scores = (
            shares * np.log(shares / self._usual[used])
            if len(rows) < self._uses.shape[0]
            else shares
        )
        scores *= [_PAIR_BONUS if " " in term else 1 for term in terms]
        scores *= counts >= min(2, len(rows))
        found: list[str] = []
        stems: set[str] = set()
        for place in np.argsort(-scores, kind="stable")[: 8 * _TERMS]:
            own = {word[:5].rstrip("s") for word in re.split("[ -]", terms[place])}
            if scores[place] > max(scores.max() / 5, 0) and not own & stems:
                found.append(terms[place])
                stems |= own
        return found[:_TERMS]


def _plurals_folded(uses: Any, terms: Array) -> tuple[Any, Array]:
    """Count "exchange rates" as "exchange rate", and keep the commoner spelling."""
    order = np.argsort(-np.bincount(uses.indices, minlength=len(terms)), kind="stable")
    singulars = [term.removesuffix("s") for term in terms[order].tolist()]
    first, of_term = np.unique(np.array(singulars, object), return_index=True, return_inverse=True)[
        1:
    ]
    folding = csr_array((np.ones(len(terms), np.bool_), (order, of_term)))
    return csr_array(uses.astype(np.bool_)) @ folding, terms[order[first]]


def _terms_of(text: str) -> list[str]:
    """List the words that have a meaning, and the pairs of them that stand side by side."""
    terms = []
    for clause in re.split(r"[.,;:!?\n]", text.lower().replace("\u2019", "'")):
        before = None
        for word in re.findall(_WORD, clause):
            has_meaning = _has_meaning(word)
            if has_meaning:
                terms.append(word)
            if before and (has_meaning or word in _PARTICLES):
                terms.append(f"{before} {word}")
            before = word if has_meaning else None
    return terms


def _has_meaning(word: str) -> bool:
    stem = word.partition("'")[0]
    is_short = len(stem) < 3 and stem.isascii()
    return not (is_short or word.endswith("n't") or stem in _stop_words())


@cache
def _stop_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return (ENGLISH_STOP_WORDS - {*_MEANINGFUL.split()}) | {*_FILLERS.split()} | _PARTICLES
