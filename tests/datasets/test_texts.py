import socket
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import mergetree as mt
from mergetree.datasets import texts
from mergetree.datasets.languages import ENGLISH_EMBEDDER, MULTILINGUAL_EMBEDDER, embedder_for

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.needs("the embedder")
INTENTS = "exchange_rate", "card_arrival", "change_pin"


@pytest.fixture(scope="module")
def messages(penguins):
    frame = pd.read_csv(penguins.with_name("banking_messages.csv"))
    return frame[frame.category.isin([*INTENTS, "age_limit"])].reset_index(drop=True)


@pytest.fixture(scope="module")
def known(messages):
    return messages[messages.category.isin(INTENTS)].reset_index(drop=True)


@pytest.fixture(scope="module")
def result(known):
    return mt.analyze(known[["text"]], text="text", resamples=0)


@pytest.fixture
def offline(monkeypatch, result):
    """Fail at any attempt to reach a network, once the embedder is on this machine."""

    def refuse(*_, **__):
        pytest.fail("The network was used.")

    texts._load.cache_clear()
    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)


def test_raw_text_gives_named_topics(known, result):
    assert adjusted_rand_score(known.category, result.labels) > 0.9
    by_intent = dict(zip(known.category, result.to_frame().cluster_name, strict=True))
    assert "exchange rate" in by_intent["exchange_rate"]
    assert "pin" in by_intent["change_pin"]
    for label, quoted in enumerate(result.typical_texts):
        assert len(quoted) == 3
        assert set(quoted) <= set(known.text[result.labels == label].str.strip())
        assert " ".join(quoted[0].split()) in repr(result)
    topics = result.to_dict()["topics"]
    assert [[each["name"] for each in level] for level in topics] == result.level_names
    assert "all-MiniLM-L6-v2" in result.methods


def test_the_order_of_rows_and_empty_cells_change_nothing(known, result):
    frame = pd.concat([known[::-1], pd.DataFrame({"text": [" "], "category": ["none"]})])
    again = mt.analyze(frame, text="text", resamples=0)
    assert adjusted_rand_score(again.labels[-2::-1], result.labels) == 1
    assert again.labels[-1] == -2
    assert "Left out 1 row with no text." in again.notes


def test_a_model_takes_raw_text_and_shows_a_new_topic(cli, offline, messages, known):
    known[["text"]].to_csv("old.csv", index=False)
    messages[["text"]].to_csv("new.csv", index=False)
    cli("cluster", "old.csv", "--text", "text", "--save-model", "model", "-o", "fitted.csv")
    facts = cli.json("assign", "model", "new.csv", "-o", "out.csv")
    assert any(ENGLISH_EMBEDDER in note for note in facts["notes"])
    placed = pd.read_csv("out.csv")
    is_old = messages.category.isin(INTENTS)
    assert placed.cluster[is_old].tolist() == pd.read_csv("fitted.csv").cluster.tolist()
    assert "account" in facts["new_groups"][0]["name"]
    assert placed.new_group[~is_old].notna().mean() > 0.8
    refit = cli.json("cluster", "new.csv", "--text", "text", "--previous", "model")
    assert [each["kind"] for each in refit["changes"]] == ["same", "same", "same", "new"]


def test_a_saved_model_fetches_nothing_that_it_names(offline, result, tmp_path):
    recipe = replace(result.model.recipe, embedder="somebody/else")
    replace(result.model, recipe=recipe).save(tmp_path / "model")
    model = mt.load(tmp_path / "model")
    assert "somebody/else" in repr(model)
    with pytest.raises(mt.InputError, match="somebody/else, which is not on this machine"):
        model.predict({"text": ["my card"]})
    new = {"text": ["How can I change my PIN?"]}
    assert model.predict(new, embedder=ENGLISH_EMBEDDER) == result.model.predict(new)


def test_an_embedder_may_be_a_folder_but_its_code_is_not_run(offline, known, result, tmp_path):
    folder = tmp_path / "embedder"
    texts._load(ENGLISH_EMBEDDER, may_download=False).save(str(folder))
    own = mt.analyze(known[["text"]], text="text", embedder=str(folder), resamples=0)
    assert np.array_equal(own.labels, result.labels)
    mark = tmp_path / "ran"
    (folder / "own.py").write_text(f"open({str(mark)!r}, 'w').close()\nclass Module: pass")
    (folder / "modules.json").write_text(
        '[{"idx": 0, "name": "0", "path": "", "type": "own.Module"}]'
    )
    texts._load.cache_clear()
    with pytest.raises(mt.InputError, match="cannot be loaded"):
        own.model.predict({"text": ["my card"]})
    assert not mark.exists()


def test_another_embedder_is_refused(result):
    recipe = replace(result.model.recipe, embedder_probe=(0.0,) * 16)
    with pytest.raises(mt.InputError, match="does not embed as the model's own"):
        replace(result.model, recipe=recipe).predict({"text": ["my card"]})


def test_a_download_is_announced_first(monkeypatch, caplog):
    def load(name, local_files_only=False, trust_remote_code=True):
        assert not trust_remote_code
        assert ("Downloading the embedder 'some/model'" in caplog.text) != local_files_only
        raise OSError("No such model.")

    monkeypatch.setattr("sentence_transformers.SentenceTransformer", load)
    monkeypatch.setattr(texts, "_require_network", lambda name: None)
    with pytest.raises(mt.InputError, match="some/model cannot be loaded: No such model"):
        mt.analyze({"text": ["a b", "c d"]}, text="text", embedder="some/model")


def test_a_long_text_is_said_to_be_cut(result):
    frame = {"text": ["the card " * 400, "a short one", "another"]}
    assert any("1 long text" in note for note in mt.analyze(frame, text="text").notes)


def test_refusals(cli, known, monkeypatch):
    known.assign(n=range(len(known))).to_csv("messages.csv", index=False)
    known[["text"]].to_csv("only.csv", index=False)
    assert "--text" in cli.error("cluster", "only.csv")
    for options, message in [
        (["--text", "n"], "holds no text"),
        (["--text", "txet"], "Did you mean 'text'"),
        (["--text", "text", "--metric", "euclidean"], "compared by cosine"),
        (["--embedder", "some/model"], "without --text"),
    ]:
        assert message in cli.error("cluster", "messages.csv", *options)
    texts._load.cache_clear()
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    assert '".[text]"' in cli.error("cluster", "only.csv", "--text", "text", "-o", "out.csv")
    assert not Path("out.csv").exists()


THAI = [
    "อาหาร อร่อย ก๋วยเตี๋ยว ข้าวผัด ส้มตำ เผ็ด",
    "ฟุตบอล นักเตะ ผู้รักษาประตู กรรมการ สนาม แชมป์",
]
GERMAN = ["Meine Karte ist noch immer nicht angekommen", "Wie kann ich meine Geheimzahl ändern?"]


def test_the_embedder_suits_the_language(known):
    english = known.text.tolist()
    words = [
        "hammer",
        "good",
        "apple",
        "shirt",
        "cable",
        "table",
        "coffee",
        "bread",
        "lamp",
        "chair",
        "shoes",
        "water",
    ]
    for sample in (english, words):
        assert embedder_for(sample)[0] == ENGLISH_EMBEDDER
    for sample in (THAI, GERMAN, english + 8 * GERMAN, " ".join(GERMAN).split()):
        assert embedder_for(sample)[0] == MULTILINGUAL_EMBEDDER
    assert "(de)" in embedder_for(GERMAN)[1]


def test_a_script_that_the_embedder_cannot_read_gets_no_topic(result):
    new = [*THAI, "How can I change my PIN, José? \N{THUMBS UP SIGN}"]
    assert (result.model.predict({"text": new}) == -2).tolist() == [True, True, False]
    with pytest.raises(mt.InputError, match="cannot read"):
        mt.analyze({"text": THAI}, text="text", embedder=ENGLISH_EMBEDDER)


def test_a_mark_of_no_value_is_no_text(known, result):
    frame = {"text": [*known.text, "NA", "n/a", "-"]}
    labels = mt.analyze(frame, text="text", resamples=0).labels
    assert labels.tolist() == [*result.labels, -2, -2, -2]


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    "lines",
    [
        ["Hello, my card is lost", "no comma", '"Quoted" words; and, more, commas', "# 1 tag"],
        ["Hello, one", "Hello, two", "Hello, three"],
        ["paid 5 or 6", "got 7 of 8", "sent 2 to 3"],
    ],
)
def test_each_line_is_one_whole_document(write, lines, header):
    file = write("\n".join(["text"] * header + lines), "documents.txt")
    column = "text" if header else "column1"
    found = mt.analyze(file, text=column, header=None if header else False, resamples=0)
    assert found.to_frame()[column].tolist() == lines
    assert found.model.predict(file, header=header).tolist() == found.labels.tolist()


def test_a_table_without_a_header_is_still_split(write):
    file = write('"a card, lost",x\nmy pin,y\nthe rate,z\n')
    found = mt.analyze(file, text="column1", header=False, resamples=0)
    assert found.to_frame().column2.tolist() == ["x", "y", "z"]


def test_the_embedder_keeps_to_the_threads_that_it_is_given(known, result):
    before, seen = torch.get_num_threads(), set()
    hook = torch.nn.modules.module.register_module_forward_pre_hook
    with hook(lambda *_: seen.add(torch.get_num_threads())):
        mt.analyze(known[:20], text="text", resamples=0, jobs=1)
    assert (seen, torch.get_num_threads()) == ({1}, before)


def test_a_broken_download_is_finished_and_a_missing_network_is_named(monkeypatch):
    def load(name, local_files_only=False, **_):
        if local_files_only:
            raise TypeError("A file is missing.")
        return "loaded"

    def head(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("sentence_transformers.SentenceTransformer", load)
    session = SimpleNamespace(head=lambda *_, **__: None)
    monkeypatch.setattr("huggingface_hub.get_session", lambda: session)
    assert texts._load.__wrapped__("some/model", may_download=True) == "loaded"
    session.head = head
    with pytest.raises(mt.InputError, match="Hugging Face does not answer"):
        texts._load.__wrapped__("some/model", may_download=True)


def test_a_long_text_is_read_to_its_end():
    start = "We met on Monday to go over the agenda and the minutes. " * 25
    ends = ["My card was stolen, so please block it. " * 25, "What is the exchange rate? " * 35]
    frame = pd.DataFrame({"text": [f"{k} {start}{ends[k % 2]}" for k in range(12)]})
    result = mt.analyze(frame, text="text", method="average", clusters=2)
    assert adjusted_rand_score(np.arange(12) % 2, result.labels) == 1
    assert "Embedded 12 long texts in pieces, and took their mean." in result.notes
    old = replace(result.model, recipe=replace(result.model.recipe, embeds_pieces=False))
    assert old.score_samples(frame).max() < -0.01 < result.model.score_samples(frame).min() + 0.05
