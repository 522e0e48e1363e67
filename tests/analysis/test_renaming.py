import numpy as np
import pandas as pd
import pytest

import mergetree as mt


@pytest.fixture(scope="module")
def table():
    kinds = np.repeat(range(4), [200, 150, 100, 80])
    X = np.random.default_rng(0).normal(size=(530, 2)) + np.outer(kinds, [12, 0])
    return pd.DataFrame(X, columns=["x", "y"])


@pytest.fixture(scope="module")
def result(table):
    return mt.analyze(table)


def test_a_name_reaches_every_output_and_leaves_the_old_result(result, table, tmp_path):
    named = result.renamed({1: "<b>T cells"})
    assert named.names[1] == "<b>T cells" != result.names[1]
    assert np.array_equal(named.labels, result.labels) and named.stability is result.stability
    assert named.to_frame().cluster_name[250] == named.to_dict()["names"][1] == "<b>T cells"
    assert "&lt;b&gt;T cells" in named.to_html() and "<b>T cells" not in named.to_html()
    assert any("T cells" in each.read_text() for each in named.save_figures(tmp_path))
    named.model.save(tmp_path / "model")
    assert mt.analyze(table, previous=tmp_path / "model").names[1] == "<b>T cells"
    with pytest.raises(TypeError, match="renamed"):
        result.names[0] = "T cells"


@pytest.mark.parametrize(
    "options", [{}, {"method": "ward", "clusters": 4}, {"method": "kmeans", "clusters": 4}]
)
def test_clusters_of_one_name_become_one(table, options):
    merged = mt.analyze(table, **options).renamed({1: "ends", 3: "ends"})
    assert merged.labels.tolist() == np.repeat([1, 0, 2, 0], [200, 150, 100, 80]).tolist()
    assert merged.names[0] == "ends" and len(merged.names) == len(merged.rules) == 3
    assert merged.stability.grades == ["stable"] * 3
    assert merged.model.predict({"x": [0, 12, 24, 36], "y": [0] * 4}).tolist() == [1, 0, 2, 0]
    assert merged.profiles().cluster.nunique() == 3
    assert "by hand: 1, 3 as 'ends'" in merged.methods and "by hand from 4" in merged.verdict
    assert "ends" in merged.to_html()


def test_merges_add_up_and_evidence_points_outside(result):
    merged = result.renamed({0: "a", 1: "a"}).renamed({1: "a"})
    assert np.bincount(merged.labels).tolist() == [450, 80]
    assert [each["nearest"] for each in merged.to_dict()["evidence"]] == [1, 0]
    assert "0, 1, 2 as 'a'" in merged.methods
    whole = merged.renamed({1: "a"})
    assert whole.to_dict()["clusters"] == 1 and whole.stability is None


def test_after_a_refit_a_merge_keeps_the_lowest_number(result, table):
    merged = mt.analyze(table, previous=result.model).renamed({2: "far", 1: "far"})
    assert np.bincount(merged.labels).tolist() == [200, 250, 0, 80] and merged.names[1] == "far"
    assert [each.kind for each in merged.changes] == ["same", "merged", "merged", "same"]
    assert "merged into 1" in repr(merged)


@pytest.mark.parametrize(
    ("names", "cause"), [({9: "a"}, "no cluster 9"), ({0: " "}, "some text"), (["a"], "as a dict")]
)
def test_bad_names(result, names, cause):
    with pytest.raises(mt.InputError, match=cause):
        result.renamed(names)


def test_names_from_a_file_stay_text(table, cli, tmp_path):
    data, names, out, model = (tmp_path / each for each in ("d.csv", "n.csv", "o.csv", "m.npz"))
    table.to_csv(data, index=False)
    names.write_text("Cluster;Name\n0;007\n1;'=1+1\n\n2;NA\n3;\n")
    facts = cli.json("cluster", data, "--rename", names, "--save-model", model)
    assert facts["names"][:3] == ["007", "=1+1", "NA"]
    cli("assign", model, data, "-o", out)
    assert {"007", "'=1+1"} <= set(pd.read_csv(out, dtype=str).cluster_name)
    assert "input" in cli.error("cluster", data, "--rename", names, "-o", names)
    names.write_text("cluster,name\n0,a\n0,b\n")
    assert "two names" in cli.error("cluster", data, "--rename", names)
