"""Topics from raw text: against BERTopic, and from one week to the next."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import mergetree as mt
from benchmarks import cases
from benchmarks.measure import header, race, row
from mergetree.runtime.arrays import Floats

_MESSAGES = Path(__file__).parents[1] / "examples" / "banking_messages.csv"
_TRIALS = 5


def run(data: Path) -> None:
    """Print the tables."""
    messages = pd.read_csv(_MESSAGES)
    found = mt.analyze(messages[["text"]], text="text", resamples=0)
    header("From raw text", "Topics", "Adjusted Rand index")
    row("banking", len(found.names), adjusted_rand_score(messages.category, found.labels))
    vectors = found.model.placer.known
    header("After the embedding", "Ours, s", "BERTopic, s", "Speed-up", "Our index", "Its index")
    _against_bertopic("banking", messages, vectors)
    for name, many in cases.available({"20,000 texts": lambda: cases.embeddings(data)}):
        texts = messages.sample(len(many), replace=True, random_state=0).assign(category=0)
        _against_bertopic(name, texts, cases.unit_length(many).astype(np.float32))
    header("Refit", "Old rows that keep their number", "Index", "The three new intents are")
    for seed in range(_TRIALS):
        row(seed, *_next_week(messages, vectors, np.random.default_rng(seed)))


def _against_bertopic(name: str, messages: pd.DataFrame, vectors: Floats) -> None:
    """Both give labels and names. Ours also measures stability, and BERTopic does not."""
    from bertopic import BERTopic  # Slow to import.

    def ours() -> np.ndarray:
        result = mt.analyze(vectors, metadata=messages[["text"]])
        assert result.names
        return result.labels

    def theirs() -> list[int]:
        return BERTopic().fit_transform(messages.text.tolist(), vectors)[0]

    times, labels = race(ours, theirs, rounds=2, enough=100)
    has_classes = messages.category.nunique() > 1
    scores = [
        adjusted_rand_score(messages.category, each) if has_classes else "" for each in labels
    ]
    row(name, *times, times[1] / times[0], *scores)


def _next_week(
    messages: pd.DataFrame, vectors: Floats, random: np.random.Generator
) -> tuple[str, float, str]:
    """Fit on half of the messages without three intents, and refit on all."""
    unseen = random.choice(messages.category.unique(), 3, replace=False)
    is_old = (random.random(len(messages)) < 0.5) & ~messages.category.isin(unseen).to_numpy()
    first = mt.analyze(vectors[is_old], resamples=0)
    second = mt.analyze(vectors, previous=first.model, resamples=0)
    kinds = {each.cluster: each.kind for each in second.changes}
    homes = [np.bincount(second.labels[messages.category == each]).argmax() for each in unseen]
    fates = [
        kinds[home] if home >= len(first.names) else f"in an old cluster ({kinds[home]})"
        for home in homes
    ]
    kept = np.mean(second.labels[is_old] == first.labels)
    return f"{kept:.0%}", adjusted_rand_score(messages.category, second.labels), ", ".join(fates)
