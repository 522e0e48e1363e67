"""Inputs that are full of ties and duplicates."""

import numpy as np
from hypothesis import strategies as st

generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)


@st.composite
def clouds(draw, rows=(1, 70), columns=(1, 5)):
    random = draw(generators)
    shape = int(random.integers(rows[0], rows[1] + 1)), draw(st.integers(*columns))
    kind = draw(st.sampled_from(["grid", "smooth", "clumps", "repeats"]))
    if kind == "grid":
        return random.integers(0, draw(st.integers(2, 9)), shape).astype(float)
    X = random.normal(size=shape)
    if kind == "clumps":
        return X * 10.0 ** random.integers(-6, 0) + X[random.integers(shape[0], size=shape[0]) % 4]
    return X[random.integers(shape[0], size=shape[0])] if kind == "repeats" else X


@st.composite
def with_min_samples(draw, data, most=12):
    X = draw(data)
    return X, min(len(X), draw(st.just(1) | st.integers(1, most)))


@st.composite
def bit_rows(draw, rows=(1, 70)):
    random, width = draw(generators), draw(st.sampled_from([1, 5, 63, 64, 65, 200]))
    n = int(random.integers(rows[0], rows[1] + 1))
    return random.random((n, width)) < random.random((n, 1)) ** 2


@st.composite
def matrices(draw, rows=(1, 40)):
    """Symmetric, with zeros and missing edges, and no triangle inequality."""
    random, n = draw(generators), draw(st.integers(*rows))
    D = random.integers(0, draw(st.sampled_from([3, 10, 1000])), (n, n)) / 4
    D[random.random((n, n)) < draw(st.sampled_from([0, 0.5, 0.95]))] = np.inf
    D = np.triu(D, 1)
    return D + D.T
