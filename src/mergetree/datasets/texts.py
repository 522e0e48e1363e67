"""Free text: a column of it is turned into embeddings, by a model that runs on this machine."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any
from unicodedata import category

import numpy as np

from mergetree.datasets.advice import notes_of
from mergetree.datasets.dataset import Dataset
from mergetree.datasets.inputs import Input
from mergetree.datasets.languages import NEEDS_EXTRA, embedder_for
from mergetree.datasets.recipe import Recipe
from mergetree.datasets.rows import own_names
from mergetree.errors import InputError
from mergetree.options.table import Options
from mergetree.runtime.arrays import Array, Floats, Indices
from mergetree.runtime.missing import is_missing
from mergetree.runtime.progress import report
from mergetree.runtime.threads import thread_count
from mergetree.runtime.wording import counted
from mergetree.tables.table import Table

_PROBE, _PROBED = "A short sentence, by which an embedder is known again.", 16
_TEXTS_AT_ONCE = 256
_JUDGED_LETTERS = 500
_SPARE_TOKENS = 8
"""A word that is cut may become more tokens."""
_SECONDS_TO_CONNECT = 10


def read_first_texts(given: Input, column: int, recipe: Recipe) -> Dataset:
    """Choose an embedder unless one is named, and record enough of its work to know it again."""
    name, notes = given.options.embedder, []
    if name is None:
        name, why = embedder_for(_texts_of(given.content, column)[1].tolist())
        notes = [f"{why}; `embedder` names another."]
    name = str(Path(name).resolve()) if Path(name).is_dir() else name
    probe = _probe(_load(name, may_download=True))
    recipe = replace(
        recipe, embedder=name, embedder_probe=tuple(probe.tolist()), embeds_pieces=True
    )
    given = given._replace(options=replace(given.options, embedder=name))
    dataset = read_texts(given, column, recipe)
    if not len(dataset.used):
        raise InputError(f"No rows are left. {dataset.notes[-1]}")
    return dataset.noting(*notes)


def _texts_of(table: Table, column: int) -> tuple[Indices, Array, Indices]:
    """Give the rows that hold a text, the distinct texts, and which of those each row holds."""
    cells = np.strings.strip(table.columns[column].text)
    used = np.flatnonzero(table.is_record & [not is_missing(cell) for cell in cells.tolist()])
    return used, *np.unique(cells[used], return_inverse=True)


def read_texts(given: Input, column: int, recipe: Recipe) -> Dataset:
    """Embed the cells that hold any text."""
    table, options = given.content, given.options
    name = options.embedder or str(recipe.embedder)
    # The name in a saved model is somebody else's word, and no leave to download.
    embedder = _load(name, may_download=bool(options.embedder))
    if not np.allclose(_probe(embedder), recipe.embedder_probe, rtol=0, atol=0.005):
        raise InputError(f"{name} does not embed as the model's own, {recipe.embedder}, did.")
    used, texts, of_row = _texts_of(table, column)
    notes = [*notes_of(table), f"Embedded the texts with {name}, on this machine."]
    if empty := int(table.is_record.sum()) - len(used):
        notes.append(f"Left out {counted(empty, 'row')} with no text.")
    is_read = np.array([_can_read(embedder, text) for text in texts.tolist()], np.bool_)[of_row]
    if not is_read.all():
        unread = counted(int((~is_read).sum()), "row")
        notes.append(f"Left out {unread} in a script that the `embedder` cannot read.")
        used, of_row = used[is_read], of_row[is_read]
    pieces = [_pieces(embedder, text) for text in texts.tolist()]
    if long := sum(len(each) > 1 for each in pieces):
        notes.append(
            f"Embedded {counted(long, 'long text')} in pieces, and took their mean."
            if recipe.embeds_pieces
            else f"Of {counted(long, 'long text')}, this model reads only the start."
        )
    pieces = pieces if recipe.embeds_pieces else [[text] for text in texts.tolist()]
    vectors = _embedded_whole(embedder, pieces, options)[of_row]
    rows = given.source, len(table), used, table, given.whole, own_names(table)
    return Dataset(*rows, data=vectors, recipe=recipe, notes=tuple(notes))


def _can_read(embedder: Any, text: str) -> bool:
    """To an embedder, all words in a script that it does not know are one and the same."""
    unknown = getattr(embedder.tokenizer, "unk_token", None)
    if text.isascii() or not unknown:
        return True
    words = "".join(c if category(c)[0] in "LM" else " " for c in text[:_JUDGED_LETTERS])
    tokens = embedder.tokenizer.tokenize(words, verbose=False)
    starts = [token for token in tokens if not token.startswith("##")]
    return not starts or 2 * starts.count(unknown) < len(starts)


def _embedded_whole(embedder: Any, texts: list[list[str]], options: Options) -> Floats:
    """Give each text the mean direction of its pieces."""
    vectors = _embedded(embedder, [piece for text in texts for piece in text], options)
    counts = np.array([len(text) for text in texts], np.intp)
    if (counts == 1).all():
        return vectors
    sums = np.add.reduceat(vectors, counts.cumsum() - counts)
    sums[counts > 1] /= np.linalg.norm(sums[counts > 1], axis=1, keepdims=True)
    return sums


def _embedded(embedder: Any, texts: list[str], options: Options) -> Floats:
    """Texts of like length go together, since each batch is padded to its longest."""
    order = np.argsort([len(text) for text in texts], kind="stable")
    vectors = np.empty((len(texts), len(_encode(embedder, [_PROBE], options)[0])), np.float32)
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        report("Embedding", start / len(texts))
        part = order[start : start + _TEXTS_AT_ONCE]
        vectors[part] = _encode(embedder, [texts[k] for k in part], options)
    return vectors


def _encode(embedder: Any, texts: list[str], options: Options) -> Floats:
    with _threads(options.jobs):
        return embedder.encode(
            texts,
            batch_size=64,
            normalize_embeddings=True,
            show_progress_bar=False,
            device=options.device and str(options.device).lower(),
        )


def _probe(embedder: Any) -> Floats:
    return _encode(embedder, [_PROBE], Options(jobs=1))[0, :_PROBED]


def _pieces(embedder: Any, text: str) -> list[str]:
    """Cut a text into equal runs of tokens (words or parts of words) that the embedder can read."""
    most = (embedder.max_seq_length or np.inf) - _SPARE_TOKENS
    if len(text) <= most:
        return [text]
    tokens = embedder.tokenizer(
        text, add_special_tokens=False, return_offsets_mapping=True, verbose=False
    )["offset_mapping"]
    if len(tokens) <= most + _SPARE_TOKENS - 2:  # Two tokens mark the start and the end.
        return [text]
    step = math.ceil(len(tokens) / math.ceil(len(tokens) / most))
    starts = [0, *(start for start, _ in tokens[step::step]), len(text)]
    return [text[start:stop] for start, stop in pairwise(starts)]


@lru_cache(maxsize=1)
def _load(name: str, *, may_download: bool) -> Any:
    """Load an embedder from this machine if it is here. Code that comes with it is never run."""
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar
    except ImportError as error:
        raise InputError(NEEDS_EXTRA) from error
    disable_progress_bar()
    try:
        return SentenceTransformer(name, local_files_only=True, trust_remote_code=False)
    except Exception as error:  # After a broken download, its loaders raise whatever they meet.
        if Path(name).is_dir():
            raise _cannot_load(name, error) from error
    if not may_download:
        raise InputError(
            f"The model was fitted with the embedder {name}, which is not on this machine. "
            "Name it with `embedder` to allow its download, or give its folder."
        )
    _require_network(name)
    logging.getLogger("mergetree").warning(
        "Downloading the embedder %r from Hugging Face, once. Your texts stay here.", name
    )
    try:
        return SentenceTransformer(name, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise _cannot_load(name, error) from error


def _require_network(name: str) -> None:
    """Ask once, since the download would try each of its files again for over a minute."""
    from huggingface_hub import constants, get_session

    try:
        get_session().head(constants.ENDPOINT, timeout=_SECONDS_TO_CONNECT)
    except Exception as error:  # The kind of error hangs on the hub's HTTP library.
        raise InputError(
            f"The embedder {name} is not on this machine, and Hugging Face does not answer. "
            "Connect once, or give the folder of a copy with `embedder`."
        ) from error


def _cannot_load(name: str, error: Exception) -> InputError:
    reason = str(error).strip().partition("\n")[0]
    return InputError(f"The embedder {name} cannot be loaded: {reason}")


@contextmanager
def _threads(jobs: int | None) -> Iterator[None]:
    """Hold PyTorch to our number of threads, and leave it as it was."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(thread_count(jobs) if jobs else min(before, thread_count(None)))
    try:
        yield
    finally:
        torch.set_num_threads(before)
