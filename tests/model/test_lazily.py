import numpy as np
import pandas as pd
import pytest

import mergetree as mt

da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
X = np.random.default_rng(0).normal(size=(600, 3)) + 8 * np.eye(3)[np.arange(600) % 3]


@pytest.mark.parametrize("method", ["predict", "predict_proba", "score_samples"])
def test_an_array_is_placed_a_part_at_a_time(method):
    apply, seen = getattr(mt.analyze(X, resamples=0).model, method), []

    def noting(part):
        seen.append(len(part))
        return part

    new = da.from_array(X + 0.1, (250, 2)).map_blocks(noting, meta=X[:0])
    lazy = apply(new)
    assert not seen and lazy.chunks[0] == (250, 250, 100)
    np.testing.assert_allclose(lazy.compute(), apply(X + 0.1))


def test_a_frame_may_have_empty_parts():
    frame = pd.DataFrame(X, columns=list("abc"))
    model, parts = mt.analyze(frame, resamples=0).model, dd.from_pandas(frame + 0.1, npartitions=3)
    assert (
        model.predict(parts.map_partitions(lambda part: part[part.index >= 250])).compute()
        == model.predict(frame[250:] + 0.1)
    ).all()
