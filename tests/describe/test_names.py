import numpy as np
import pandas as pd
import pytest

import mergetree as mt

KINDS = np.arange(120) % 3


def topics(texts):
    X = np.eye(3, 16)[KINDS] + np.random.default_rng(0).normal(0, 0.05, (120, 16))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return mt.analyze(X, metadata=pd.DataFrame({"text": texts}), resamples=0)


@pytest.mark.parametrize(
    ("pattern", "subjects"),
    [
        ("{n} please help me {subject} today", ["verify my identity", "top up", "reset the pin"]),
        ("{n}: das ist von der {subject} und nicht für mich", ["bahn", "schule", "post"]),
        ("{n} आज यहाँ {subject} नहीं है", ["खेती", "खिलाड़ी", "मंत्री"]),
        ("{n}我们今天觉得{subject}已经非常好", ["酒店", "比赛", "股票"]),
        ("ticket {n}: the printer shows {subject} again", ["e404", "e500", "e17"]),
    ],
)
def test_a_topic_is_named_by_whole_words_that_its_texts_use(pattern, subjects):
    result = topics([pattern.format(n=n, subject=subjects[k]) for n, k in enumerate(KINDS)])
    assert result.names == subjects


def test_markup_and_chance_words_name_nothing():
    days = np.random.default_rng(0).choice(["monday", "friday", "sunday"], 120)
    ends = ["parcel https://example.org/a", "&quot;battery&quot; &amp;", "<span>refund</span>"]
    result = topics([f"{n} on {days[n]}, it was the {ends[k]}" for n, k in enumerate(KINDS)])
    assert result.names == ["parcel", "battery", "refund"]
    first = result.profiles().iloc[0]
    assert (first.column, first.category, first.value, first.rest) == ("text", "parcel", 1, 0)


def blobs():
    kinds = np.arange(600) % 3
    X = np.random.default_rng(0).normal(size=(600, 2)) + np.outer(kinds, [10, 0])
    return pd.DataFrame(X, columns=["x", "y"]), kinds


def test_a_class_that_lies_mostly_elsewhere_is_no_name():
    table, kinds = blobs()
    is_rare = (kinds == 2) & (np.arange(600) < 150)
    table.loc[is_rare, "y"] += 30
    table["card"] = np.where(kinds == 2, "no", "yes")
    result = mt.analyze(table, resamples=0)
    assert result.names[result.labels[is_rare][0]].startswith("high y")


def test_each_category_has_its_share_in_every_cluster():
    table, kinds = blobs()
    table["left"] = np.where(np.arange(600) // 3 < 20 * 3**kinds, "Yes", "No")
    result = mt.analyze(table, classes="left", resamples=0)
    rates = result.profiles().query("category == 'Yes'").value.tolist()
    assert rates == pytest.approx([0.1, 0.3, 0.9]) and "Outcome: left Yes 10%" in repr(result)


def test_an_outcome_is_reported_and_not_measured():
    table, kinds = blobs()
    table["activity"] = 5 + kinds + np.random.default_rng(1).normal(0, 0.1, 600)
    result = mt.analyze(table, classes="activity", resamples=0)
    lines = result.profiles().query("column == 'activity'")
    assert lines.value.round().tolist() == [5, 6, 7] and not lines.is_measured.any()
    assert result.to_dict()["descriptions"][2]["outcome"]["value"] == pytest.approx(7, abs=0.1)
    assert "Outcome" in result.to_html()


def test_the_verdict_says_when_most_columns_play_no_part():
    table, random = blobs()[0], np.random.default_rng(0)
    table = table.assign(**{name: random.choice(["red", "green"], 600) for name in "abcde"})
    assert "5 columns of categories play no part" in mt.analyze(table, resamples=0).verdict


def test_a_region_is_named_after_its_largest_place():
    places = pd.DataFrame(
        {"name": ["Leeds", "York", "Hull", "Nice", "Cannes", "Antibes"], "country": [*"GGGFFF"]}
    ).assign(
        latitude=[53.8, 53.96, 53.7, 43.7, 43.55, 43.58],
        longitude=[-1.55, -1.08, -0.33, 7.27, 7.01, 7.12],
        population=[790_000, 200_000, 260_000, 340_000, 74_000, 73_000],
    )
    names = mt.analyze(places, metric="haversine", height=100, names="name").names
    assert names == ["near Leeds", "near Nice"]


def test_molecules_are_named_by_their_common_core():
    pytest.importorskip("rdkit")
    tails = ["C", "CC", "CCC", "CCO", "CCN"]
    smiles = [core.format(t) for core in ("c1ccc2c(c1)ccn2{}", "C1CCOC(C1){}") for t in tails]
    result = mt.analyze({"smiles": smiles}, smiles="smiles", method="average", clusters=2)
    assert result.names == ["Cn1ccc2ccccc21", "CC1CCCCO1"]


def test_cells_from_file_to_annotation():
    anndata = pytest.importorskip("anndata")
    random, kinds = np.random.default_rng(0), np.repeat(range(4), [60, 50, 100, 80])
    counts = random.poisson(0.2 + 6 * np.eye(4, 12)[kinds]).astype(np.float32)
    cells = anndata.AnnData(np.log1p(counts))
    cells.obsm["X_pca"] = 40 * np.eye(3, 5)[(kinds - 1).clip(0)] + random.normal(size=(290, 5))
    cells.obsm["X_pca"][kinds == 0, 4] += 9
    cells.obs["leiden"] = pd.Categorical(kinds.astype(str))
    cells.obs["batch"] = pd.Categorical((kinds > 1).astype(int).astype(str))
    whole = mt.analyze(cells, clusters=3, resamples=0)
    assert "batch effect" in whole.verdict and "leiden" not in "".join(whole.names)
    marker = whole.profiles().query("cluster == 1").iloc[0]
    assert marker.column == "2" and marker.log2_fold_change > 3
    assert marker.expressed == (counts[kinds == 2, 2] > 0).mean() > 4 * marker.expressed_rest
    whole.renamed({1: "B", 2: "B"}).annotate(cells, key_added="type")
    parts = mt.analyze(cells, within=0, clusters=3, resamples=0)
    parts.renamed({0: "CD4", 1: "CD4", 2: "CD8"}).annotate(cells, key_added="type")
    assert set(cells.obs["type"]) == {"B", "CD4", "CD8"} and "mergetree" not in cells.obs
    assert len(cells.uns["type_colors"]) == 3 and cells.obsm["X_type"].shape == (290, 2)

    with pytest.raises(mt.InputError, match="would replace"):
        whole.annotate(cells, key_added="pca")
    with pytest.raises(mt.InputError, match="another's number"):
        whole.renamed({0: "1"}).annotate(cells)
