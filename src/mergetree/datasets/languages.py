"""Choose an embedder that can read the texts."""

from collections import Counter

from mergetree.errors import InputError
from mergetree.runtime.wording import listed

ENGLISH_EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
NEEDS_EXTRA = 'Text needs more libraries. In a clone, run: pip install ".[text]"'
_JUDGED_TEXTS, _JUDGED_LETTERS = 500, 500
_SURELY = 15
"""A text is not English if its log likelihood is this much higher in another language. A word or
two could be in almost any."""
_MANY = 0.05
"""If this share of the texts is not English, they would be grouped by language and not by topic."""
_NO_LANGUAGE = "zxx"


def embedder_for(texts: list[str]) -> tuple[str, str]:
    """Give the embedder's name, and the reason for it."""
    sample = [text[:_JUDGED_LETTERS] for text in texts[:: len(texts) // _JUDGED_TEXTS + 1]]
    counts = Counter(filter(None, map(_other_language, sample)))
    languages = [language for language, _ in counts.most_common(3)]
    if counts.total() < _MANY * len(sample):
        # Texts of a word each show their language only together.
        languages = list(filter(None, [_other_language(" ".join(sample))]))
    if not languages:
        return ENGLISH_EMBEDDER, "The texts are in English, so the embedder is one for English"
    return (
        MULTILINGUAL_EMBEDDER,
        f"Some or all texts are in another language than English ({listed(languages)}), so the "
        "embedder is multilingual",
    )


def _other_language(text: str) -> str | None:
    """Give the ISO 639 code of a text that is surely not English."""
    try:
        from py3langid import rank
    except ImportError as error:
        raise InputError(NEEDS_EXTRA) from error
    scores = dict(rank(text.lower()))
    best = max(scores, key=scores.__getitem__)
    return best if best != _NO_LANGUAGE and scores[best] > scores["en"] + _SURELY else None
