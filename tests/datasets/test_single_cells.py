import sys

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats import mannwhitneyu

import mergetree as mt

TYPES = np.repeat([0, 1, 2], [150, 100, 50])


@pytest.fixture
def adata():
    random = np.random.default_rng(0)
    rates = np.full((3, 40), 0.1)
    rates[[0, 1, 2], [5, 6, 7]] = 6
    counts = sparse.csr_matrix(np.log1p(random.poisson(rates[TYPES])).astype(np.float32))
    obs = pd.DataFrame({"depth": random.random(300)}, [f"cell{k}" for k in range(300)])
    cells = anndata.AnnData(counts, obs, pd.DataFrame(index=[f"G{k}" for k in range(40)]))
    cells.obsm["X_pca"] = (random.normal(size=(300, 10)) + 12 * np.eye(10)[TYPES]).astype("f4")
    return cells


def test_components_are_clustered_and_genes_describe_them(adata, monkeypatch):
    dense = adata.X.toarray()
    to_array = sparse.csr_matrix.toarray

    def only_parts(matrix, *options):
        assert matrix.shape != adata.shape
        return to_array(matrix, *options)

    monkeypatch.setattr(sparse.csr_matrix, "toarray", only_parts)
    result = mt.analyze(adata)
    assert result.labels.tolist() == TYPES.tolist()
    assert [name.split(",")[0] for name in result.names] == ["G5", "G6", "G7"]
    best = result.profiles().query("cluster == 1").iloc[0]
    wins = mannwhitneyu(dense[TYPES == 1, 6], dense[TYPES != 1, 6]).statistic
    assert (best.column, best.auc) == ("G6", pytest.approx(wins / 100 / 200))
    assert result.rules[1].matches(adata)[TYPES == 1].mean() == result.rules[1].coverage > 0.9
    assert result.to_frame().index.equals(adata.obs_names)
    assert "Measured X_pca, with 10 columns." in result.notes
    assert "G6" in result.to_html()


def test_obs_gives_classes_and_batches(adata):
    adata.obs["cell_type"] = pd.Categorical.from_codes(TYPES, ["T cell", "B cell", "Monocyte"])
    adata.obs["batch"] = pd.Categorical(TYPES)
    result = mt.analyze(adata, resamples=0)
    assert result.names == ["T cell", "B cell", "Monocyte"]
    assert "'batch', so they may be a batch effect" in result.verdict
    assert "Monocyte" not in mt.analyze(adata, exclude="cell_type", resamples=0).to_html()


def test_annotate_writes_what_survives_a_file(adata, tmp_path):
    result = mt.analyze(adata, resamples=0)
    result.annotate(adata)
    adata.write_h5ad(tmp_path / "cells.h5ad")
    saved = anndata.read_h5ad(tmp_path / "cells.h5ad")
    assert saved.obs["mergetree"].cat.codes.tolist() == TYPES.tolist()
    assert saved.obsm["X_mergetree"].shape == (300, 2)
    assert mt.analyze(saved, resamples=0).names == result.names
    for other in (adata[::-1].copy(), adata[:10].copy(), adata.obs):
        with pytest.raises(mt.InputError, match="the analysed cells"):
            result.annotate(other)


@pytest.mark.parametrize("form", ["view", "dense", "raw", "backed", "bare", "csc"])
def test_every_form_gives_the_same(adata, form, tmp_path):
    if form == "view":
        adata = adata[:, 2:]
    elif form == "raw":
        adata.raw = adata.copy()
        adata = adata[:, 20:].copy()
    elif form == "backed":
        adata.write_h5ad(tmp_path / "cells.h5ad")
        adata = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    elif form == "bare":
        del adata.obs["depth"]
    else:
        adata.X = adata.X.toarray() if form == "dense" else adata.X.tocsc()
    assert [name[:2] for name in mt.analyze(adata, resamples=0).names] == ["G5", "G6", "G7"]


def test_the_command_line(cli, adata, monkeypatch):
    adata.obsm["X_scvi"] = adata.obsm.pop("X_pca")
    adata.write_h5ad("cells.h5ad")
    refusal = cli.error("cluster", "cells.h5ad")
    assert all(part in refusal for part in ("X_scvi", "--use-rep", "pp.normalize_total", "pp.pca"))
    cli("cluster", "cells.h5ad", "--use-rep", "X_scvi", "--save-model", "model", "-o", "out.csv")
    cli("assign", "model", "cells.h5ad", "-o", "placed.csv")
    for name in ("out.csv", "placed.csv"):
        written = pd.read_csv(name)
        assert written.cluster.tolist() == TYPES.tolist()
        assert "cell299" in written.iloc[-1].tolist()
    np.save("rows.npy", adata.obsm["X_scvi"])
    assert "not AnnData" in cli.error("cluster", "rows.npy", "--use-rep", "X_scvi")
    monkeypatch.setitem(sys.modules, "anndata", None)
    assert '".[cells]"' in cli.error("cluster", "cells.h5ad")


def test_a_damaged_file(cli, write):
    assert "is damaged" in cli.error("cluster", write(b"\x89HDF\r\n\x1a\n" + bytes(99), "x.h5ad"))


def test_a_model_refuses_cells_whose_columns_mean_something_else(adata, tmp_path):
    adata.uns["pca"] = {"variance": np.arange(10.0)}
    mt.analyze(adata, resamples=0).model.save(tmp_path / "model")
    model, other = mt.load(tmp_path / "model"), adata.copy()
    assert model.predict(adata[:50, :9]).tolist() == [0] * 50
    other.uns["pca"] = {"variance": np.arange(10.0) + 0.1}
    for use in (model.predict, lambda cells: mt.analyze(cells, previous=model)):
        with pytest.raises(mt.InputError, match="a PCA of their own"):
            use(other)
    del other.uns["pca"]
    assert model.predict(other).tolist() == TYPES.tolist()
    by_genes = mt.analyze(adata, use_rep="X", resamples=0)
    assert "Measured X, with 40 columns." in by_genes.notes
    with pytest.raises(mt.InputError, match="in another order"):
        by_genes.model.predict(adata[:, ::-1])


def test_the_parts_of_a_cluster_leave_the_other_cells_as_they_were(adata):
    adata.obsm["X_pca"][:60, 9] += 7
    options = {"clusters": 3, "resamples": 0}
    fresh = adata.copy()
    mt.analyze(adata, **options).annotate(adata)
    places, colours = adata.obsm["X_mergetree"].copy(), adata.uns["mergetree_colors"]
    adata.obs["mergetree"] = adata.obs["mergetree"].cat.rename_categories({"2": "Monocyte"})
    parts = mt.analyze(adata, within=0, **options)
    for cells, last in [(adata, "Monocyte"), (fresh, "2")]:
        parts.annotate(cells)
        expected = [f"0.{part}" for part in parts.labels[:150]] + ["1"] * 100 + [last] * 50
        assert cells.obs["mergetree"].tolist() == expected
        assert np.array_equal(cells.obsm["X_mergetree"], places)
        assert cells.uns["mergetree_colors"][:2] == colours[1:]
        assert len(set(cells.uns["mergetree_colors"])) == 5


@pytest.mark.parametrize("form", ["raw", "X", "dense", "layer"])
def test_the_depth_of_plain_counts_picks_no_marker(adata, form):
    rates = np.full((3, 40), 20.0)
    rates[:, 5:8] = 0.1 + 0.9 * np.eye(3)
    counts = np.random.default_rng(0).poisson(rates[TYPES] * np.array([5, 1, 1])[TYPES, None])
    matrix = counts if form == "dense" else sparse.csr_matrix(counts)
    if form == "raw":
        adata.raw = anndata.AnnData(matrix, var=adata.var)
    elif form == "layer":
        adata.layers["counts"], adata.X = matrix, None
    else:
        adata.X = matrix
    result = mt.analyze(adata, resamples=0)
    assert result.profiles().groupby("cluster").column.first().tolist() == ["G5", "G6", "G7"]
    assert result.rules[0].matches(adata)[TYPES == 0].mean() == result.rules[0].coverage
    assert counts.sum() == matrix.sum()


def test_numbered_genes_go_by_their_names(adata):
    var = pd.DataFrame({"_index": adata.var_names}, list(map(str, range(40))))
    adata.raw = anndata.AnnData(adata.X, var=var)
    assert mt.analyze(adata[:, 20:], resamples=0).names[0].startswith("G5")


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
def test_genes_of_one_name_are_told_apart(adata):
    expected = mt.analyze(adata, resamples=0)
    adata.var_names = ["G6", *adata.var_names[1:-1], "G5"]
    result = mt.analyze(adata, resamples=0)
    assert result.importance["G5"] == expected.importance["G5"]
    assert [rule.coverage for rule in result.rules] == [rule.coverage for rule in expected.rules]
