"""New rows go where the fitted ones went."""

import numpy as np
import pandas as pd
import pytest

import mergetree as mt

RANDOM, FITTED = np.random.default_rng(0), 900
CLOUD = RANDOM.normal(size=(3 * FITTED, 24))
GROUPS = CLOUD + 9 * np.eye(24)[RANDOM.choice(3, len(CLOUD), p=[0.7, 0.2, 0.1])]
ANSWERS = pd.DataFrame(RANDOM.choice(list("abc"), (len(CLOUD), 10), p=[0.7, 0.2, 0.1]))
MIXED = ANSWERS.add_prefix("q").assign(x=CLOUD[:, 0], y=CLOUD[:, 1])


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (GROUPS, {}),
        (GROUPS, {"clusters": 7}),
        (CLOUD, {"clusters": 5, "metric": "manhattan"}),
        (CLOUD > 0.5, {"clusters": 5, "metric": "jaccard"}),
        (MIXED, {"clusters": 5, "metric": "gower"}),
        (CLOUD, {"clusters": 5, "method": "kmeans"}),
        (CLOUD[:, :6], {"clusters": 5, "method": "ward"}),
        (CLOUD[:, :6], {"clusters": 5, "method": "complete"}),
        (GROUPS, {"clusters": 3, "method": "average"}),
        (GROUPS, {"height": 8}),
        (GROUPS, {"eps": 6}),
        (GROUPS, {"method": "hdbscan"}),
        (GROUPS[:, :3], {"method": "leaf", "min_cluster_size": 50}),
        (GROUPS, {"method": "butina", "height": 9}),
        (CLOUD, {"method": "diverse", "clusters": 5}),
        (GROUPS[:, :3], {"method": "zahn"}),
        (GROUPS[:, :3], {"bandwidth": 1}),
    ],
    ids=lambda each: "-".join(map(str, each.values())) if isinstance(each, dict) else "",
)
def test_held_out_rows_fall_in_the_fitted_shares(table, options):
    result = mt.analyze(table[:FITTED], resamples=0, **options)
    placed, count = result.model.predict(table[FITTED:]), result.labels.max() + 2
    fitted, new = (
        np.bincount(each + 1, minlength=count) / len(each) for each in (result.labels, placed)
    )
    assert np.abs(fitted - new).max() < 0.06


@pytest.mark.parametrize(("rows", "count"), [(CLOUD[:, :4], 4), (GROUPS, 6), (GROUPS, None)])
def test_the_estimator_and_the_model_place_rows_alike(rows, count):
    model = mt.analyze(rows[:FITTED], clusters=count, scale="none", resamples=0).model
    estimator = mt.TreeClustering(count).fit(rows[:FITTED])
    assert np.array_equal(estimator.predict(rows[FITTED:]), model.predict(rows[FITTED:]))
