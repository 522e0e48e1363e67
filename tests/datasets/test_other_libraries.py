"""Frames and arrays of other libraries."""

import anndata
import dask.array
import dask.dataframe
import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

import mergetree as mt

GROUP = np.arange(100) % 2
FRAME = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)) + 9 * GROUP[:, None])


def test_a_duckdb_column_may_be_called_like_a_method():
    frame = FRAME.set_axis(["items", "compute"], axis=1).assign(index=0.5)
    assert mt.analyze(duckdb.from_df(frame), resamples=0).labels.tolist() == GROUP.tolist()


def test_an_arrow_table_may_repeat_a_name():
    result = mt.analyze(pa.table([FRAME[0], FRAME[1]], names=["x", "x"]), resamples=0)
    assert result.to_frame()["cluster"].to_pylist() == GROUP.tolist()


def test_a_dask_frame_comes_back_with_its_clusters():
    frame = dask.dataframe.from_pandas(FRAME.add_prefix("v"), 3)
    assert mt.analyze(frame, resamples=0).to_frame().cluster.tolist() == GROUP.tolist()


def test_genes_may_be_a_dask_array():
    genes = dask.array.from_array(sparse.csr_matrix(np.eye(2)[GROUP] / 2), (30, -1), asarray=False)
    cells = anndata.AnnData(
        genes, var=pd.DataFrame(index=["A", "B"]), obsm={"X_pca": FRAME.to_numpy()}
    )
    assert mt.analyze(cells, resamples=0).names == ["A", "B"]


def test_half_of_an_emoji_is_read_as_an_unknown_letter():
    posts = pd.Series(["so happy \ud83d", "sad day"] * 50, dtype=object)
    result = mt.analyze(FRAME.assign(post=posts), resamples=0)
    assert result.names == ["so happy \ufffd", "sad day"]
    assert result.to_frame().post.tolist() == posts.tolist()
