import numpy as np
import pytest
from hypothesis import given

import mergetree as mt
from tests import oracles
from tests.strategies import clouds


def round_trip(X):
    tour = mt.spanning_tree(X).tour()
    assert sorted(tour) == list(range(len(X)))
    return oracles.distances(X)[tour, np.roll(tour, 1)].sum()


def test_worked_example():
    assert round_trip([0, 1, 3, 7, 10]) == 20


@given(clouds())
def test_a_tour_is_at_most_twice_the_tree(X):
    assert round_trip(X) <= 2 * mt.spanning_tree(X).length * (1 + 1e-12)


def test_a_forest_has_no_tour():
    with pytest.raises(mt.InputError, match="2 separate pieces"):
        mt.spanning_tree([np.inf], "precomputed").tour()
