"""The words and phrases that tell a group's texts from the others."""

from collections import Counter
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from mergetree.datasets.dataset import Source
from mergetree.datasets.roles import Role
from mergetree.describe.words import PARTICLES, clauses_of, joined, stop_words_among
from mergetree.runtime.arrays import Array, Floats, Indices

_TERMS, _JUDGED_CELLS = 3, 500
_PAIR_BONUS = 1.5
"""A pair says more than either word, so it wins if most uses of the word are in it."""
_SURELY = 3.0
"""A term must be commoner than usual by so many standard errors."""
_READ_TEXTS, _READ_WORDS, _LONGEST_PHRASE = 200, 200, 5
_USED, _USES_MATTER = 0.04, 0.3
"""A phrase must be in this share of a topic's texts, and its worth grows with that power of it."""
_PHRASE_BONUS = 1.6
_BREAKS = frozenset({"not", "no", "never", "but", "and", "or", "do", "does", "did", "will", "i"})
"""A run of words across one of these is a scrap of a sentence, and no name."""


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
                lengths[name] = float(np.median([_length(cell) for cell in cells]))
    wordiest = max(lengths, key=lengths.__getitem__, default=None)
    return wordiest if wordiest and lengths[wordiest] > 3 else None


def _length(cell: str) -> int:
    """Count the words, also in a script without spaces."""
    return len(cell.split()) if cell.isascii() else sum(map(len, clauses_of(cell[:_JUDGED_CELLS])))


class Vocabulary:
    """Which texts use each term: a word, or two that stand side by side."""

    def __init__(self, texts: list[str]) -> None:
        from sklearn.feature_extraction.text import CountVectorizer  # Slow to import.

        self._texts = [clauses_of(text) for text in texts]
        words = Counter(word for text in self._texts for clause in text for word in clause)
        self._stop_words = stop_words_among(words)
        # The last document keeps the vocabulary from being empty.
        counter = CountVectorizer(binary=True, analyzer=self._terms_of)
        uses = counter.fit_transform([*self._texts, [["padding"]]])[:-1]
        self._uses, self._terms = _plurals_folded(uses, counter.get_feature_names_out())
        self._totals = np.bincount(self._uses.indices, minlength=len(self._terms))

    def telling_terms(self, rows: Indices, count: int = _TERMS) -> list[str]:
        """Give the best terms of these rows, no two of which share a word."""
        scores = {t: s * (_PAIR_BONUS if " " in t else 1) for t, s in self._scores(rows).items()}
        found: list[str] = []
        least = max(scores.values(), default=0) / (count + 2)
        for term in sorted(scores, key=lambda term: -scores[term])[: 8 * count]:
            if scores[term] > least and _stems(term).isdisjoint(_stems(" ".join(found))):
                found.append(term)
        return [joined(term.split()) for term in found[:count]]

    def topic(self, rows: Indices) -> tuple[list[str], list[str]]:
        """Give the parts of a name, of which the first is a phrase from the texts, and spares."""
        terms = self.telling_terms(rows, 2 * _TERMS)
        scores = {t.removesuffix("s"): s for t, s in self._scores(rows).items() if " " not in t}
        sample = rows[:: len(rows) // _READ_TEXTS + 1]
        uses = Counter(each for row in sample for each in self._phrases(self._texts[row], scores))

        def worth(phrase: tuple[str, ...]) -> float:
            said = sum(scores.get(word.removesuffix("s"), 0) for word in dict.fromkeys(phrase))
            return (
                said
                * (uses[phrase] / len(sample)) ** _USES_MATTER
                * _PHRASE_BONUS ** (len(phrase) > 1)
            )

        common = [each for each, count in uses.items() if count >= max(2, _USED * len(sample))]
        if not common or not terms:
            return terms[:_TERMS], terms[_TERMS:]
        best = max(sorted(common), key=worth)
        name, stems = joined(list(best)), _stems(" ".join(best))
        others = [
            term
            for term in terms
            if term not in name and name not in term and stems.isdisjoint(_stems(term))
        ]
        room = max(2 - sum(word not in self._stop_words for word in best), 0)
        return [name, *others[:room]], others[room:]

    def shares(self, rows: Indices, terms: list[str]) -> tuple[Floats, Floats]:
        """Give the share of these rows that use each term, and that of the other rows."""
        used, counts = np.unique(self._uses[rows].indices, return_counts=True)
        place = {joined(term.split()): k for k, term in enumerate(self._terms[used].tolist())}
        own = [place[term] for term in terms]
        others = len(self._texts) - len(rows) or np.nan
        return counts[own] / len(rows), (self._totals[used[own]] - counts[own]) / others

    def _scores(self, rows: Indices) -> dict[str, float]:
        """Score terms by their share of these rows, times the log of how unusual that share is."""
        used, counts = np.unique(self._uses[rows].indices, return_counts=True)
        shares, usual = counts / len(rows), self._totals[used] / len(self._texts)
        scores, is_kept = shares, counts >= min(2, len(rows))
        if rest := 1 - len(rows) / len(self._texts):
            scores = shares * np.log(shares / usual)
            error = np.sqrt(usual * (1 - usual) * rest / len(rows))
            is_kept &= shares - usual > min(_SURELY, len(rows) ** 0.5 * 0.6) * error
        return dict(zip(self._terms[used[is_kept]].tolist(), scores[is_kept].tolist(), strict=True))

    def _terms_of(self, text: list[list[str]]) -> list[str]:
        terms = []
        for clause in text:
            before = None
            for word in clause:
                has_meaning = word not in self._stop_words
                if has_meaning:
                    terms.append(word)
                if before and (has_meaning or word in PARTICLES):
                    terms.append(f"{before} {word}")
                before = word if has_meaning else None
        return terms

    def _phrases(self, text: list[list[str]], telling: dict[str, float]) -> set[tuple[str, ...]]:
        """List the runs of words that start and end with a telling one."""
        found = set()
        for clause in text:
            places = [
                k for k, w in enumerate(clause[:_READ_WORDS]) if w.removesuffix("s") in telling
            ]
            for number, start in enumerate(places):
                for last in places[number : number + _LONGEST_PHRASE]:
                    has_particle = not PARTICLES.isdisjoint(clause[last + 1 : last + 2])
                    phrase = tuple(clause[start : last + 1 + has_particle])
                    if len(phrase) <= _LONGEST_PHRASE and _BREAKS.isdisjoint(phrase):
                        found.add(phrase)
        return found


def _stems(term: str) -> set[str]:
    return {word[:5].rstrip("s") for word in term.replace("-", " ").split()}


def _plurals_folded(uses: Any, terms: Array) -> tuple[Any, Array]:
    """Count "exchange rates" as "exchange rate", and keep the commoner spelling."""
    order = np.argsort(-np.bincount(uses.indices, minlength=len(terms)), kind="stable")
    singulars = [term.removesuffix("s") for term in terms[order].tolist()]
    first, of_term = np.unique(np.array(singulars, object), return_index=True, return_inverse=True)[
        1:
    ]
    folding = csr_array((np.ones(len(terms), np.bool_), (order, of_term)))
    return csr_array(uses.astype(np.bool_)) @ folding, terms[order[first]]
