import json
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mergetree as mt
from mergetree.model.succession import Traces, _matched, succession
from mergetree.plot import cluster_color


def table(sizes, seed=0, width=1.0):
    """Groups at these places on a line, of these sizes."""
    random = np.random.default_rng(seed)
    centres = np.repeat(list(sizes), list(sizes.values()))
    return pd.DataFrame(
        {"x": random.normal(centres, width), "y": random.normal(0, width, len(centres))}
    )


def refit(before, after, **options):
    options |= {"scale": "none", "resamples": 2}
    first = mt.analyze(before, **options)
    return first, mt.analyze(after, previous=first.model, **options)


def kinds(result):
    return {each.cluster: each.kind for each in result.changes}


def test_a_cluster_keeps_its_number_and_name_when_the_sizes_turn_round():
    first, second = refit(table({0: 200, 20: 100, 40: 50}), table({0: 50, 20: 100, 40: 200}, 1))
    assert second.labels.tolist() == [0] * 50 + [1] * 100 + [2] * 200
    assert second.names == first.names
    assert kinds(second) == {0: "same", 1: "same", 2: "same"}
    assert second.changes[0].share == pytest.approx(1 / 7)
    assert second.changes[0].share_before == pytest.approx(4 / 7)
    assert "Against the previous model: 3 the same." in second.verdict


def test_the_number_of_a_cluster_that_is_gone_is_never_given_again(tmp_path):
    data = table({20: 100, 40: 50, 80: 300}, 1)
    first, second = refit(table({0: 200, 20: 100, 40: 50}), data)
    assert kinds(second) == {0: "gone", 1: "same", 2: "same", 3: "new"}
    assert second.labels.tolist() == [1] * 100 + [2] * 50 + [3] * 300
    assert second.names[:3] == first.names
    second.model.save(tmp_path / "model")
    model = mt.load(tmp_path / "model")
    assert np.array_equal(model.predict(data), second.labels)
    assert np.array_equal(model.predict_proba(data).argmax(axis=1), second.labels)
    third = mt.analyze(table({20: 90, 140: 99}), previous=tmp_path / "model", scale="none")
    assert kinds(third) == {1: "same", 2: "gone", 3: "gone", 4: "new"}


def test_every_output_goes_by_the_kept_numbers(tmp_path):
    data = table({20: 100, 40: 50, 80: 300}, 1)
    _, result = refit(table({0: 200, 20: 100, 40: 50}), data, error=0.01)
    facts, frame = result.to_dict(), result.to_frame()
    assert facts["sizes"] == [0, 100, 50, 300] == np.bincount(frame.cluster).tolist()
    assert frame.cluster_name.tolist() == [result.names[k] for k in result.labels]
    assert [each and each["nearest"] for each in facts["evidence"]] == [None, 2, 1, 2]
    assert result.labels[facts["representatives"][1:]].tolist() == [1, 2, 3]
    assert [each and each["core_size"] > 200 for each in facts["certificates"]][::3] == [None, True]
    assert result.stability.grades == ["not judged", "stable", "stable", "stable"]
    assert result.rules[3].matches(data).tolist() == (result.labels == 3).tolist()
    medians = result.profiles().query("column == 'x'").set_index("cluster").value.round(-1)
    assert medians.to_dict() == {1: 20, 2: 40, 3: 80}
    assert "The closest two, 1 and 2," in result.verdict or "two, 2 and 3," in result.verdict
    assert "3: high x" in repr(result)
    for figure in result.save_figures(tmp_path):
        drawn = figure.read_text().upper()
        assert cluster_color(3) in drawn
        assert cluster_color(0) not in drawn


def test_splits_and_merges():
    wide, parted = table({0: 300, 50: 100}, width=4), table({-4: 200, 4: 100, 50: 100}, 1, 0.5)
    assert kinds(split := refit(wide, parted)[1]) == {0: "split", 1: "same", 2: "split"}
    assert split.changes[2].related == [0]
    assert "split from 0" in repr(split)
    old, new = np.repeat([0, 1, 2], [50, 30, 20]), np.repeat([0, 1], [80, 20])
    merged = succession(Traces(old, old >= 0, np.array([0.5, 0.3, 0.2])), new)
    assert (merged.kinds, merged.successors) == (["merged", "same"], {1: [0]})


def test_a_new_topic_takes_no_number_by_lying_nearest():
    old, new = np.zeros(130, int), np.repeat([1, 0], [30, 100])
    found = succession(Traces(old, np.arange(130) < 32, np.ones(1)), new)
    assert (found.ancestors.tolist(), found.kinds) == ([-1, 0], ["new", "same"])


def test_weak_evidence_does_not_split_an_old_cluster():
    for seed in range(40):
        data = table({0: 200, 3 + seed / 30: 150, 30: 100}, seed)
        fresh = mt.analyze(data, scale="none", resamples=0).clustering
        if fresh.n_clusters == 3 and min(each.probability for each in fresh.evidence) < 0.8:
            break
    else:
        pytest.fail("No sample has a weak split.")
    first = mt.analyze(data, scale="none", clusters=2, resamples=0)
    again = mt.analyze(data, scale="none", previous=first.model, resamples=0)
    assert np.array_equal(again.labels, first.labels)
    assert len(again.clustering.evidence) == 2


@given(st.lists(st.integers(0, 9), min_size=12, max_size=12))
def test_the_matching_keeps_as_many_rows_as_any(counts):
    gains = np.reshape(counts, (4, 3)).astype(float)
    chosen = _matched(*np.nonzero(gains), gains[gains > 0], gains.shape)
    best = max(gains[list(rows), range(3)].sum() for rows in permutations(range(4), 3))
    assert gains[chosen, range(3)][chosen >= 0].sum() == best
    assert len({*chosen[chosen >= 0]}) == (chosen >= 0).sum()


def test_the_command_line(cli):
    table({0: 200, 20: 100}).to_csv("old.csv", index=False)
    table({0: 50, 20: 100, 60: 70}, 1).to_csv("new.csv", index=False)
    cli("cluster", "old.csv", "--scale", "none", "--save-model", "model")
    facts = cli.json("cluster", "new.csv", "--previous", "model", "--report", "page.html")
    assert [each["kind"] for each in facts["changes"]] == ["same", "same", "new"]
    assert "Since the previous model" in Path("page.html").read_text()
    assert "model" in cli.error(
        "cluster", "new.csv", "--previous", "model", "--save-model", "model"
    )
    assert "does not go with" in cli.error(
        "cluster", "new.csv", "--previous", "model", "--within", 0
    )
    assert "not a saved model" in cli.error("cluster", "new.csv", "--previous", "old.csv")


@pytest.mark.parametrize("metric", ["euclidean", "gower"])
def test_assign_groups_and_names_the_rows_that_fit_nothing(cli, metric):
    table({0: 200, 20: 100}).to_csv("old.csv", index=False)
    table({0: 150, 20: 80, 60: 30, -60: 20}, 1).to_csv("new.csv", index=False)
    cli("cluster", "old.csv", "--metric", metric, "--save-model", "model")
    facts = cli.json("assign", "model", "new.csv", "-o", "out.csv")
    assert [(each["name"][:6], each["size"]) for each in facts["new_groups"]] == [
        ("high x", 30),
        ("low x", 20),
    ]
    written = pd.read_csv("out.csv")
    assert written.new_group.notna().tolist() == [False] * 230 + [True] * 50
    assert written.cluster_name[0] == facts["names"][0]


def test_stragglers_make_no_new_group(cli):
    table({0: 200, 20: 100}).to_csv("old.csv", index=False)
    table({0: 20_000, 20: 10_000}, 1).to_csv("new.csv", index=False)
    cli("cluster", "old.csv", "--save-model", "model")
    facts = cli.json("assign", "model", "new.csv")
    assert facts["noise"] > 100
    assert facts["new_groups"] == []


def test_assign_takes_a_table_beside_an_array(cli):
    np.save("rows.npy", table({0: 60, 20: 40}).to_numpy())
    pd.DataFrame({"note": [f"n{k}" for k in range(100)]}).to_csv("about.csv", index=False)
    cli("cluster", "rows.npy", "--save-model", "model")
    cli("assign", "model", "rows.npy", "--metadata", "about.csv", "-o", "out.csv")
    assert pd.read_csv("out.csv")[["note", "cluster"]].iloc[99].tolist() == ["n99", 1]
    words = "assign", "model", "rows.npy", "--metadata", "about.csv", "-o", "about.csv"
    assert "about.csv" in cli.error(*words)
    again = cli.json("cluster", "rows.npy", "--metadata", "about.csv", "--previous", "model")
    assert json.dumps(again["changes"]).count("same") == 2


def test_a_merged_cluster_is_named_anew(penguins):
    parts = mt.analyze(penguins, clusters=6, resamples=0)
    assert "Adelie, sex female" in parts.names
    refit = mt.analyze(penguins, previous=parts.model, resamples=0)
    names = {refit.names[label] for label in refit.labels if label >= 0}
    assert names == {"Adelie", "Gentoo", "Chinstrap"}
