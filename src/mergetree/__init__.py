"""Cluster trees with error bars, from fast exact minimum spanning trees."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mergetree.certificates.certificate import Certificate as Certificate
    from mergetree.certificates.certificate import certify as certify
    from mergetree.density.fields import field_tree as field_tree
    from mergetree.density.modes import DensityFit as DensityFit
    from mergetree.density.modes import density_tree as density_tree
    from mergetree.density.potential import potential_clusters as potential_clusters
    from mergetree.density.rates import rate_bound as rate_bound
    from mergetree.diagrams.bottleneck import bottleneck as bottleneck
    from mergetree.diagrams.bottleneck import bottleneck_matching as bottleneck_matching
    from mergetree.diagrams.diagram import Diagram as Diagram
    from mergetree.errors import InputError as InputError
    from mergetree.hierarchy.distortion import merge_distortion as merge_distortion
    from mergetree.hierarchy.tree import ClusterTree as ClusterTree
    from mergetree.hierarchy.tree import cluster_tree as cluster_tree
    from mergetree.hierarchy.tree import load as load
    from mergetree.spanning.exact import spanning_tree as spanning_tree
    from mergetree.spanning.short import ShortSpanningTree as ShortSpanningTree
    from mergetree.spanning.short import short_spanning_tree as short_spanning_tree
    from mergetree.spanning.tree import SpanningTree as SpanningTree

# Names load on first use, so that importing the package needs neither NumPy nor Numba.
_HOMES = {
    "Certificate": "certificates.certificate",
    "ClusterTree": "hierarchy.tree",
    "DensityFit": "density.modes",
    "Diagram": "diagrams.diagram",
    "InputError": "errors",
    "ShortSpanningTree": "spanning.short",
    "SpanningTree": "spanning.tree",
    "bottleneck": "diagrams.bottleneck",
    "bottleneck_matching": "diagrams.bottleneck",
    "certify": "certificates.certificate",
    "cluster_tree": "hierarchy.tree",
    "density_tree": "density.modes",
    "field_tree": "density.fields",
    "load": "hierarchy.tree",
    "merge_distortion": "hierarchy.distortion",
    "potential_clusters": "density.potential",
    "rate_bound": "density.rates",
    "short_spanning_tree": "spanning.short",
    "spanning_tree": "spanning.exact",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
