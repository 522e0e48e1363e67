"""The words of a text in any language, and which of them have a meaning of their own."""

import html
import re
from collections import Counter
from functools import cache
from itertools import pairwise

from icu4py.breakers import WordBreaker

_MARKUP = re.compile(r"(?:https?://|www\.)\S+|\b[\w.+-]{1,64}@[\w.-]+|</?[a-z][^<>]{0,500}>")
_MEANINGFUL = (
    "amount bill call detail empty fill find fire front full interest mill move name part "
    "serious side system thick thin top twice"
)
"""scikit-learn counts these as stop words, though a topic can be about them."""
_FILLERS = "did didnt does doesnt doing dont got hello hi im ive just know like need thanks want"
PARTICLES = frozenset({"up", "ups", "out", "outs", "off", "back", "down"})
_OF_A_LANGUAGE = 0.05
"""A language's stop words count if they are this share of the words."""


def clauses_of(text: str) -> list[list[str]]:
    """Give the runs of words that no punctuation, number or link interrupts, in lower case."""
    text = _MARKUP.sub(".", html.unescape(text).lower()).replace("\u2019", "'")
    clauses: list[list[str]] = [[]]
    before = ["", ""]
    for piece in WordBreaker(text, "root"):
        if any(map(str.isalpha, piece)):
            # "top-ups" is one word, and leaves no scraps.
            if before[1] == "-" and clauses[-1] and clauses[-1][-1].endswith(before[0]):
                clauses[-1][-1] += f"-{piece}"
            else:
                clauses[-1].append(piece.removesuffix("'s"))
        elif piece != "-" and (piece.strip() or "\n" in piece) and clauses[-1]:
            clauses.append([])
        before = [before[1], piece]
    return clauses


def stop_words_among(words: Counter[str]) -> set[str]:
    """Pick the function words, of English and of each language that is common here."""
    from stopwordsiso import langs, stopwords  # Slow to import.

    found = {word for word in words if _is_english_filler(word)}
    lists = [stopwords(language) & words.keys() for language in sorted(langs() - {"en"})]
    while True:
        best = max(lists, key=lambda each: sum(words[word] for word in each - found))
        if sum(words[word] for word in best - found) <= _OF_A_LANGUAGE * words.total():
            return found
        found |= best


def _is_english_filler(word: str) -> bool:
    stem = word.partition("'")[0]
    is_short = len(stem) < 3 and stem.isascii() and stem.isalpha() and "'" not in word[:2]
    return is_short or word.endswith("n't") or stem in _english()


@cache
def _english() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return (ENGLISH_STOP_WORDS - {*_MEANINGFUL.split()}) | {*_FILLERS.split()} | PARTICLES


def joined(words: list[str]) -> str:
    """Write words in a row, with spaces only where their script has them."""
    text = words[0]
    for before, word in pairwise(words):
        is_unspaced = not before.isascii() and list(WordBreaker(before + word, "root")) == [
            before,
            word,
        ]
        text += word if is_unspaced else f" {word}"
    return text
