"""Whatever a damaged file or a hand-made tree holds, it works or raises ``InputError``."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import mergetree as mt
from mergetree.runtime.archives import MODEL_ENTRY, TREE_ENTRY
from tests.strategies import generators

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(40, 2)) + np.tile([[0], [9]], (20, 1))
TABLE = pd.DataFrame({"name": [f"n{k}" for k in range(40)], "a": X[:, 0], "b": X[:, 1] * 1e3})
TABLE = TABLE.round(3).assign(kind=["x", "y"] * 20)
ODD = [None, -1, 0, 3, 10**12, 0.5, float("nan"), "", "x", True, [], [1], [[]], ["x"], {}, {"a": 1}]
PIECES = [*(bytes([code]) for code in b'\0\n\r\t ,;"#.-<e%\xff'), b"NA", b"1e999", b"Total", b""]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    mt.cluster_tree(TABLE[["a", "b"]], scale="zscore").save(folder / "tree")
    mt.analyze(TABLE, resamples=0).model.save(folder / "model")
    mt.analyze(TABLE, metric="gower", resamples=0).model.save(folder / "gower")
    mt.HDBSCAN().fit(TABLE[["a", "b"]]).save(folder / "estimator")
    TABLE.to_csv(folder / "t.csv", index=False)
    TABLE.to_excel(folder / "t.xlsx", index=False)
    TABLE.to_parquet(folder / "t.parquet", compression=None)
    np.save(folder / "t.npy", X)
    return folder


def use(tree):
    labels = tree.cut(1.0)
    assert len(labels) == len(tree.to_linkage()) + 1 == tree.n_points
    assert mt.merge_distortion(tree, tree).value == 0
    assert tree.to_newick() and len(tree.mergegram()) >= len(tree.persistence())
    assert tree.origin.partial_rows or mt.certify(tree, 0.1)


def attempt(call, *arguments, **options):
    """Give the result, or None for a refusal. Only the call itself may refuse."""
    with suppress(mt.InputError):
        return call(*arguments, **options)
    return None


def load_and_use(path):
    """Say whether the file was taken. What is taken must work."""
    found = attempt(mt.load, path)
    if isinstance(found, mt.ClusterTree):
        assert mt.analyze(path, height=1).to_dict()["rows"] >= found.n_points
        use(found)
    elif found is not None:
        rows = TABLE if isinstance(found, mt.Model) else TABLE[["a", "b"]]
        # A model whose column was renamed is sound, and refuses this table.
        if (labels := attempt(found.predict, rows)) is None:
            return False
        assert len(labels) == len(found.predict_proba(rows)) == len(TABLE)
    return found is not None


@pytest.mark.parametrize("name", ["tree", "model", "gower", "estimator"])
def test_a_sound_saved_file_is_taken(saved, name):
    assert load_and_use(saved / name)


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet", "t.npy"])
def test_a_sound_table_is_taken(saved, name):
    assert len(mt.analyze(saved / name, height=1).labels) == len(TABLE)


@given(generators)
def test_damage_to_a_name_changes_no_label(saved, random):
    harmless = [piece for piece in PIECES if not set(piece) & set(b'\0\n\r,"')]
    piece, row = harmless[random.integers(len(harmless))], b"\nn%d," % random.integers(40)
    path = saved / "renamed.csv"
    path.write_bytes((saved / "t.csv").read_bytes().replace(row, row[:-1] + piece + b"z,"))
    expected = mt.analyze(TABLE, height=500).labels
    assert np.array_equal(mt.analyze(path, height=500).labels, expected)


def damaged(content, random):
    for _ in range(random.integers(1, 5)):
        start = random.integers(len(content) + 1)
        length = random.choice([0, 1, 1, 1, 20, len(content)], p=[0.3, 0.2, 0.2, 0.1, 0.15, 0.05])
        content = content[:start] + PIECES[random.integers(len(PIECES))] + content[start + length :]
    return content


def with_an_odd_entry(value, random):
    if not (isinstance(value, dict | list) and value) or random.random() < 0.1:
        return ODD[random.integers(len(ODD))]
    key = random.choice([*value]) if isinstance(value, dict) else random.integers(len(value))
    value[key] = with_an_odd_entry(value[key], random)
    return value


def with_an_odd_array(array, random):
    changed = array.copy()
    changed.flat[random.integers(array.size)] = random.choice([-2, 0, 1, 39, 40, 127])
    options = (
        changed,
        array[1:],
        array.ravel(),
        array[None],
        array.astype(float) * np.nan,
        array > 0,
    )
    return options[random.integers(len(options))]


@pytest.mark.parametrize("name", ["tree", "model", "gower", "estimator"])
@given(generators)
def test_saved_files(saved, name, random):
    arrays, path = dict(np.load(saved / name)), saved / "changed.npz"
    entry, *others = arrays
    assert entry in (TREE_ENTRY, MODEL_ENTRY)
    if random.random() < 0.6:
        header = with_an_odd_entry(json.loads(arrays[entry].tobytes()), random)
        arrays[entry] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    else:
        key = random.choice(others)
        arrays[key] = with_an_odd_array(arrays[key], random)
    np.savez(path, **arrays)
    load_and_use(path)
    path.write_bytes(damaged((saved / name).read_bytes(), random))
    load_and_use(path)


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet", "t.npy"])
@given(generators)
def test_tables(saved, name, random):
    path = Path(saved, f"changed_{name}")
    path.write_bytes(damaged((saved / name).read_bytes(), random))
    if result := attempt(mt.analyze, path, height=1):
        assert result.verdict and len(result.to_frame()) == len(result.labels)


ROWS = st.integers(-1, 4)


@given(st.lists(st.tuples(ROWS, ROWS, st.sampled_from([0, 1, 2, np.nan, np.inf])), max_size=4))
@example([(0, 1, 1), (1, 2, 1), (2, 0, 1)])
def test_spanning_trees_made_by_hand(edges):
    ends, weights = np.reshape([e[:2] for e in edges], (-1, 2)), [e[2] for e in edges]
    span = attempt(replace, mt.spanning_tree(X[:4]), edges=ends, weights=weights)
    if span is not None:
        use(mt.cluster_tree(span))
        assert len(edges) < 3 or sorted(span.tour()) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("edges", "cause"),
    [([[0, 1], [1, 10**9]], "row numbers"), ([[0, 1], [1, 0]], "cycle"), ([0, 1], "shape")],
)
def test_the_cause_is_named(edges, cause):
    with pytest.raises(mt.InputError, match=cause):
        replace(mt.spanning_tree(X[:3]), edges=edges, weights=[1, 2])


@pytest.mark.parametrize("rows", [[0, 0, 1], [0, 1], [0, 1, 10**9], [0.0, 1, 2], [[0, 1, 2]]])
def test_a_bad_renumbering(rows):
    with pytest.raises(mt.InputError):
        mt.cluster_tree(X[:3]).renumbered(rows)


def test_nodes_made_by_hand():
    tree = mt.cluster_tree(X)
    with pytest.raises(mt.InputError, match="hierarchy"):
        replace(tree, nodes=tree.nodes._replace(parent=tree.nodes.parent + 10**6))
    mended = replace(tree, nodes=tree.nodes._replace(size=tree.nodes.size * 10**6))
    assert np.array_equal(mended.nodes.size, tree.nodes.size)


def test_a_row_of_weight_zero_is_no_damage(tmp_path):
    model = mt.HDBSCAN().fit(X, sample_weight=np.arange(40).clip(max=1))
    model.save(tmp_path / "model")
    assert np.array_equal(mt.load(tmp_path / "model").labels_, model.labels_)
