import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata, zscore
from sklearn.metrics import adjusted_rand_score

import mergetree as mt

X = np.random.default_rng(0).lognormal(size=(30, 6))
FRAME = pd.DataFrame(X, columns=["Al", "Ca", "nm 1", "nm 2", "nm 3", "Zn [mg]"])


def facts(table, **options):
    return mt.analyze(table, height=0, **options).to_dict()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("clr", np.log(X) - np.log(X).mean(axis=1, keepdims=True)),
        ("snv", zscore(X, axis=1, ddof=1)),
        ("rank", rankdata(X, axis=0)),
        ("sqrt", np.sqrt(X)),
    ],
)
def test_a_transform(name, expected):
    for table in (FRAME, X):
        length = facts(table, transform=name)["tree_length"]
        assert length == pytest.approx(mt.spanning_tree(expected).length)
    with pytest.raises(mt.InputError, match="bounds no distance"):
        facts(FRAME, transform=name, error=0.1)


def test_a_zero_in_a_composition_is_replaced_and_counted():
    assert "1 zero became half" in " ".join(
        facts(FRAME.mask(X.min() == X, 0), transform="clr")["notes"]
    )


@pytest.mark.parametrize(
    ("given", "places"),
    [
        ("ca:NM 2", [1, 2, 3]),
        ("Al-Ca,zn*", [0, 1, 5]),
        ("nm ?,nm 2", [2, 3, 4]),
        (["*[mg]", "Al"], [5, 0]),
        ("2:4", [1, 2, 3]),
    ],
)
def test_ranges_and_patterns(given, places):
    assert facts(FRAME, columns=given)["columns"] == FRAME.columns[places].tolist()
    assert facts(FRAME, exclude=given)["columns"] == FRAME.columns.delete(places).tolist()


def test_a_range_of_wavelengths_goes_by_their_values():
    spectra = FRAME.set_axis([850, 852, 854, 856, 858, 860], axis=1)
    assert facts(spectra, columns="851:857")["columns"] == ["852", "854", "856"]
    with pytest.raises(mt.InputError, match="Unknown column 'x\\*'"):
        facts(spectra, columns="x*")


def test_transposing_clusters_the_columns(cli):
    random = np.random.default_rng(0)
    values = random.normal(size=(200, 2)).repeat(8, axis=1) + random.normal(0, 0.3, (200, 16))
    frame = pd.DataFrame(values).add_prefix("s").assign(gene=[f"g{k}" for k in range(200)])
    frame.to_csv("genes.csv", index=False)
    cli(
        "cluster",
        "genes.csv",
        "--transpose",
        "--names",
        "gene",
        "-o",
        "out.csv",
        "--report",
        "r.html",
    )
    out = pd.read_csv("out.csv")
    assert out["column"].tolist() == frame.columns[:16].tolist()
    assert out["cluster"].tolist() == [0] * 8 + [1] * 8
    assert mt.analyze(values, transpose=True).to_frame()["cluster"].tolist() == [0] * 8 + [1] * 8


def answers(seed, purity, numbers, n=500):
    random = np.random.default_rng(seed)
    truth = random.integers(3, size=n)
    wrong = (truth[:, None] + random.integers(1, 3, (n, 5))) % 3
    codes = np.where(random.random((n, 5)) < purity, truth[:, None], wrong)
    frame = pd.DataFrame(np.array(["red", "green", "blue"])[codes]).add_prefix("q")
    return frame.join(pd.DataFrame(random.normal(size=(n, numbers))).add_prefix("x")), truth


@pytest.mark.parametrize("numbers", [0, 2])
@pytest.mark.parametrize("seed", range(2))
def test_classes_in_categories_are_found_and_described(seed, numbers):
    frame, truth = answers(seed, 0.9, numbers)
    result = mt.analyze(frame, metric="gower", resamples=2)
    assert adjusted_rand_score(truth, result.labels) > 0.9
    described = result.to_dict()["categories"]
    assert sorted(marks[0]["value"] for marks in described) == ["blue", "green", "red"]


@pytest.mark.parametrize("seed", range(3))
def test_independent_categories_add_no_clusters(seed):
    assert mt.find_clusters(answers(seed, 1 / 3, 0)[0], metric="gower").n_clusters == 1
    frame = answers(seed, 1 / 3, 3)[0]
    alone = mt.find_clusters(frame.select_dtypes(float), scale="zscore")
    assert mt.find_clusters(frame, metric="gower").n_clusters == alone.n_clusters


def test_unused_categories_are_pointed_out():
    for numbers in (0, 2):
        try:
            said = " ".join(mt.analyze(answers(0, 0.9, numbers)[0], resamples=0).notes)
        except mt.InputError as error:
            said = str(error)
        assert "`metric='gower'`" in said


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"metric": "gower", "scale": "zscore"}, "cannot be scaled"),
        ({"metric": "gower", "transform": "sqrt"}, "does not apply"),
        ({"transform": "clr", "log": True}, "does not go with"),
        ({"transform": "snv", "metric": "braycurtis"}, "0 or more"),
        ({"ordered": "Al=a<b"}, "only to"),
        ({"weights": "Al", "method": "kmeans", "clusters": 2}, "does not apply"),
        ({"weights": "Al", "method": "hdbscan", "transpose": True}, "does not go with"),
        ({"method": "butina"}, "needs `similarity`"),
        ({"method": "butina", "similarity": 0.5}, "has no similarity"),
        ({"method": "zahn", "error": 1}, "no certificates"),
        ({"method": "potential", "bandwidth": 1, "metric": "cosine"}, "Euclidean"),
        ({"map": "tsne"}, "Unknown map"),
    ],
)
def test_bad_combinations(options, cause):
    with pytest.raises(mt.InputError, match=cause):
        mt.analyze(FRAME, **options)


@pytest.mark.parametrize("levels", [["1", "2", "3a"], ["<30", "30-60", ">60"], ["-", "+", "++"]])
@pytest.mark.parametrize("is_ordered", [False, True])
def test_grades_that_look_like_numbers_or_gaps_are_categories(tmp_path, levels, is_ordered):
    weights = []
    for names in (levels, ["a", "b", "c"]):
        FRAME.assign(k=np.resize(names, len(X))).to_csv(path := tmp_path / "in.csv", index=False)
        ordered = "k=" + "<".join(names) if is_ordered else None
        result = mt.analyze(path, metric="gower", ordered=ordered, height=0)
        weights.append(result.tree.to_linkage()[:, 2].tolist())
        assert "k" in facts(path)["columns_left_out"]
    assert weights[0] == weights[1]


@pytest.mark.parametrize("seed", range(3))
def test_a_category_that_names_the_middle_group_does_not_blur_it(seed):
    random, truth = np.random.default_rng(seed), np.arange(150) % 3
    frame = pd.DataFrame(random.normal(size=(150, 3)) + np.outer(truth, [7, 0, 0]))
    found = mt.find_clusters(frame.assign(k=truth.astype(str)), metric="gower")
    assert adjusted_rand_score(truth, found.labels) > 0.9


def test_categories_beside_more_numbers_than_rows():
    random, truth = np.random.default_rng(0), np.arange(60) % 3
    frame = pd.DataFrame(random.normal(size=(60, 500)) + random.normal(size=(3, 500))[truth])
    found = mt.find_clusters(frame.assign(k=truth.astype(str)), metric="gower")
    assert adjusted_rand_score(truth, found.labels) == 1
