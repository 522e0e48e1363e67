"""Matplotlib figures. Each takes ``ax=``, draws there, and returns it."""

from mergetree.maps.flat import pca_map, sammon_map
from mergetree.plot.colours import cluster_color
from mergetree.plot.curves import density, edge_lengths, percolation
from mergetree.plot.dendrograms import dendrogram
from mergetree.plot.diagrams import mergegram, persistence
from mergetree.plot.heatmaps import heatmap
from mergetree.plot.networks import spanning_tree

__all__ = [
    "cluster_color",
    "dendrogram",
    "density",
    "edge_lengths",
    "heatmap",
    "mergegram",
    "pca_map",
    "percolation",
    "persistence",
    "sammon_map",
    "spanning_tree",
]
