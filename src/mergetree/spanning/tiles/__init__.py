"""The engine for many dimensions, bits, sparse rows, callables and full matrices.

It compares rows a rectangle at a time, and does as little of that exactly as it can::

    rows -> blocks -> tiles -> screen -> filter -> ranking -> lists -> exact distances -> Borůvka
            skip far           bytes     int16 or              with a   float64
            pairs                        float32               radius

cell         The rows nearest to one centre of k-means (cells.py)
block        Some rows that are searched together: a cell, or any stretch of rows (blocks.py)
shadow       A block's rows projected on a line. A gap there bounds all distances. (shadows.py)
tile         The scores of one rectangle of pairs: *held* rows against *others* (tiler.py)
held rows    The side of a tile that is packed once, and reused (tiler.py)
score        A number that orders pairs nearly as their distances do (tiler.py)
scorer       What turns pairs into scores, and scores into bounds on distances (tilers.py)
filter       A quick, inexact scorer with a proved *margin* of error (product.py)
snapped rows Rows rounded to whole numbers, whose products are exact in 16 bits (snapping.py)
screen       A still rougher test in bytes, which drops most pairs before a filter (screening.py)
sieve        The screen for processors with AVX2 alone (sieve.py)
list         A row's best few neighbours (ranking.py)
radius       A distance below which no row is missing from a list (survey.py)
query        One pass: which rows want lists, and how long (survey.py)
horizon      The distance from which a query row's edges are of no interest (survey.py)

``engine.py`` drives the passes. A row whose radius leaves its shortest edge in doubt is asked
again, with a finer scorer, so a filter's errors cost time and never change the tree.
"""
