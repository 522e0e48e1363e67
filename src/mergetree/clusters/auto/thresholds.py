"""The constants that decide what is a cluster, each with its reason and what it was set against.

"The tuning sets" are two thirds of the labelled sets, and "unimodal samples" those of the
"quality" benchmark, drawn from other seeds.
"""

# Preparing the rows.

LEAST_SIZE = 5
"""The fewest rows of a cluster. It is HDBSCAN's default, which users know."""
TIE = 1e-6
"""Distances that differ by a smaller share are equal. That is ten times float32's rounding."""
NEAR_COPY = 1e-3
"""Rows nearer than this share of the usual spacing are copies. Even on a line, chance brings
under one row in a hundred so near to another."""
GRID_SHARE = 1 / 5
"""Where this share of the rows are at one and the same distance from their nearest, the values lie
on a grid. Measurements give a few per cent at most, and ratings or bits a third or more."""
FLAT = 1 / 6
"""A patch has no extent along an axis with under this share of the variance of its longest. On the
third axis, curves and surfaces mostly stay below 0.15, and the tuning sets above 0.2."""

# The neighbour route.

NEIGHBOURS = 15
"""Each row's links in the graph, or √n if that is less. UMAP's default; 25 did worse."""
LEAK = 0.63
"""Pieces are joined if they have this share of the edges that one Gaussian would put between them.
Cuts through unimodal samples, chosen to have few edges, keep about 0.7."""
DOUBT = 0.35
"""Standard errors added to the edges found, so that a few rows cannot make a split. Set on unimodal
samples of 25 to 200 rows."""
CROWDING = 0.1
"""The bar falls with this power of the share of the rows that a pair holds. A continuum has many
small tiles, so by chance some of them leak little. Set on uniform and lognormal samples."""
KEPT = 5 / 6
"""The default level keeps this share of all links inside its clusters. Finer ones cut through
topics that a reader sees as one. Set on the text embeddings among the tuning sets."""

# Gaps in the tree, and the tree's route. All were set on unimodal samples and on shapes.

APART = 2.75
"""The log of a fall in density that chance never gives half of a large branch, even on a line."""
PROMINENT = 2.0
"""The same for the first √n rows of a branch. It is halved for a thick cloud, which only a whole
crack can part, while one chance gap breaks a chain."""
DIP = 0.8
"""A dip must go below this share of the density beside it. Mere unevenness does not count."""
DIP_BAR = 1.5
"""The log likelihood ratio that a dip must pass, beyond the log of its number of competitors."""
DWARFED = 8
"""Splits that weigh this many times less than others, and part off under one row in as many, are
detail: a finer level has them."""
