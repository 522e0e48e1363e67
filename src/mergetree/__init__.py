"""Cluster trees with error bars, from fast exact minimum spanning trees."""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mergetree.api.analysis import Analysis as Analysis
    from mergetree.api.answers import Answer as Answer
    from mergetree.api.answers import analyze_differences as analyze_differences
    from mergetree.api.answers import analyze_modes as analyze_modes
    from mergetree.api.answers import analyze_percolation as analyze_percolation
    from mergetree.api.clusters import analyze as analyze
    from mergetree.api.loading import load as load
    from mergetree.auto.evidence import Evidence as Evidence
    from mergetree.certificates.certificate import Certificate as Certificate
    from mergetree.certificates.certificate import CutCertificate as CutCertificate
    from mergetree.certificates.certificate import Ranking as Ranking
    from mergetree.certificates.certificate import certify as certify
    from mergetree.certificates.cores import ClusterCertificates as ClusterCertificates
    from mergetree.clusters.leaders import Leaders as Leaders
    from mergetree.clusters.leaders import butina as butina
    from mergetree.clusters.leaders import diverse_pick as diverse_pick
    from mergetree.clusters.outliers import Outlier as Outlier
    from mergetree.clusters.outliers import outlier_scores as outlier_scores
    from mergetree.clusters.zahn import ZahnCut as ZahnCut
    from mergetree.clusters.zahn import zahn_cut as zahn_cut
    from mergetree.density.fields import field_tree as field_tree
    from mergetree.density.modes import DensityFit as DensityFit
    from mergetree.density.modes import Merge as Merge
    from mergetree.density.modes import density_tree as density_tree
    from mergetree.density.potential import PotentialClusters as PotentialClusters
    from mergetree.density.potential import potential_clusters as potential_clusters
    from mergetree.density.rates import RateBound as RateBound
    from mergetree.density.rates import rate_bound as rate_bound
    from mergetree.describe.rules import Rule as Rule
    from mergetree.diagrams.bottleneck import Matching as Matching
    from mergetree.diagrams.bottleneck import bottleneck as bottleneck
    from mergetree.diagrams.bottleneck import bottleneck_matching as bottleneck_matching
    from mergetree.diagrams.diagram import Diagram as Diagram
    from mergetree.errors import InputError as InputError
    from mergetree.estimators.clustering import SingleLinkage as SingleLinkage
    from mergetree.estimators.clustering import TreeClustering as TreeClustering
    from mergetree.estimators.dbscan import DBSCAN as DBSCAN
    from mergetree.estimators.hdbscan import HDBSCAN as HDBSCAN
    from mergetree.estimators.scoring import dbcv_scorer as dbcv_scorer
    from mergetree.hierarchy.distortion import Distortion as Distortion
    from mergetree.hierarchy.distortion import merge_distortion as merge_distortion
    from mergetree.hierarchy.layout import Layout as Layout
    from mergetree.hierarchy.tree import ClusterTree as ClusterTree
    from mergetree.hierarchy.tree import cluster_tree as cluster_tree
    from mergetree.maps.flat import Map as Map
    from mergetree.maps.flat import pca_map as pca_map
    from mergetree.maps.flat import sammon_map as sammon_map
    from mergetree.maps.neighbours import neighbor_map as neighbor_map
    from mergetree.methods.clustering import Clustering as Clustering
    from mergetree.methods.finding import find_clusters as find_clusters
    from mergetree.model.changes import Change as Change
    from mergetree.model.model import Model as Model
    from mergetree.percolation.clouds import Percolation as Percolation
    from mergetree.percolation.clouds import percolation as percolation
    from mergetree.percolation.lattices import LatticeThreshold as LatticeThreshold
    from mergetree.percolation.lattices import bethe_percolation as bethe_percolation
    from mergetree.percolation.lattices import lattice_percolation as lattice_percolation
    from mergetree.spanning.exact import spanning_tree as spanning_tree
    from mergetree.spanning.short import ShortSpanningTree as ShortSpanningTree
    from mergetree.spanning.short import short_spanning_tree as short_spanning_tree
    from mergetree.spanning.tree import SpanningTree as SpanningTree
    from mergetree.trust.stability import Stability as Stability
    from mergetree.trust.stability import stability as stability
    from mergetree.trust.support import BranchSupport as BranchSupport
    from mergetree.trust.support import branch_support as branch_support
    from mergetree.trust.tendency import Tendency as Tendency
    from mergetree.trust.tendency import tendency as tendency
    from mergetree.trust.validity import dbcv as dbcv

# Names load on first use, so that importing the package needs neither NumPy nor Numba.
_HOMES = {
    "Analysis": "api.analysis",
    "Certificate": "certificates.certificate",
    "Change": "model.changes",
    "ClusterTree": "hierarchy.tree",
    "Clustering": "methods.clustering",
    "DBSCAN": "estimators.dbscan",
    "DensityFit": "density.modes",
    "Diagram": "diagrams.diagram",
    "HDBSCAN": "estimators.hdbscan",
    "InputError": "errors",
    "Model": "model.model",
    "Rule": "describe.rules",
    "ShortSpanningTree": "spanning.short",
    "SingleLinkage": "estimators.clustering",
    "SpanningTree": "spanning.tree",
    "Stability": "trust.stability",
    "TreeClustering": "estimators.clustering",
    "analyze": "api.clusters",
    "analyze_differences": "api.answers",
    "analyze_modes": "api.answers",
    "analyze_percolation": "api.answers",
    "bethe_percolation": "percolation.lattices",
    "bottleneck": "diagrams.bottleneck",
    "bottleneck_matching": "diagrams.bottleneck",
    "branch_support": "trust.support",
    "butina": "clusters.leaders",
    "certify": "certificates.certificate",
    "cluster_tree": "hierarchy.tree",
    "dbcv": "trust.validity",
    "dbcv_scorer": "estimators.scoring",
    "density_tree": "density.modes",
    "diverse_pick": "clusters.leaders",
    "field_tree": "density.fields",
    "find_clusters": "methods.finding",
    "lattice_percolation": "percolation.lattices",
    "load": "api.loading",
    "merge_distortion": "hierarchy.distortion",
    "neighbor_map": "maps.neighbours",
    "outlier_scores": "clusters.outliers",
    "pca_map": "maps.flat",
    "percolation": "percolation.clouds",
    "potential_clusters": "density.potential",
    "rate_bound": "density.rates",
    "sammon_map": "maps.flat",
    "short_spanning_tree": "spanning.short",
    "spanning_tree": "spanning.exact",
    "stability": "trust.stability",
    "tendency": "trust.tendency",
    "zahn_cut": "clusters.zahn",
}
_RETURNED = {
    "Answer": "api.answers",
    "BranchSupport": "trust.support",
    "ClusterCertificates": "certificates.cores",
    "CutCertificate": "certificates.certificate",
    "Distortion": "hierarchy.distortion",
    "Evidence": "auto.evidence",
    "LatticeThreshold": "percolation.lattices",
    "Layout": "hierarchy.layout",
    "Leaders": "clusters.leaders",
    "Map": "maps.flat",
    "Matching": "diagrams.bottleneck",
    "Merge": "density.modes",
    "Outlier": "clusters.outliers",
    "Percolation": "percolation.clouds",
    "PotentialClusters": "density.potential",
    "Ranking": "certificates.certificate",
    "RateBound": "density.rates",
    "Tendency": "trust.tendency",
    "ZahnCut": "clusters.zahn",
}
"""The types that users are given, and need not make."""
_HOMES |= _RETURNED
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name in ("plot", "distributed"):
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


class _Package(ModuleType):
    def __reduce__(self) -> tuple[object, ...]:
        """Dask and joblib pickle the modules that a notebook's function uses."""
        return import_module, (__name__,)

    def __setattr__(self, name: str, value: object) -> None:
        # Importing the room ``percolation`` must not hide the function of that name.
        if not (name in _HOMES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
