"""The constants that several steps share. What counts as a cluster is the judge's to say."""

LEAST_SIZE = 5
"""The fewest rows of a cluster. It is HDBSCAN's default, which users know."""
NEIGHBOURS = 15
"""Each row's links in the graph, or √n if that is less. It is UMAP's default."""
AXES = 48
"""The judge measures on at most this many principal components."""
TIE = 1e-6
"""Distances that differ by a smaller share are equal. That is ten times float32's rounding."""
NEAR_COPY = 1e-3
"""Rows nearer than this share of the usual spacing are copies. Even on a line, chance brings
under one row in a hundred so near to another."""
USEFUL_SHARE = 1 / 5
"""A group that is made on request has this share of the size that equal groups would have."""


def least_size(n: int) -> int:
    """Choose the fewest rows that make a cluster, which is less in a very small table."""
    return min(2 + n // 16, LEAST_SIZE, n)
