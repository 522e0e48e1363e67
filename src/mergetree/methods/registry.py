"""All methods, and the choice among them."""

from mergetree.methods.auto import Auto
from mergetree.methods.dbscan import DbscanMethod
from mergetree.methods.hdbscan import Hdbscan
from mergetree.methods.kmeans import Kmeans
from mergetree.methods.linkages import Linkage, Ward
from mergetree.methods.method import Method
from mergetree.methods.partition import Partition
from mergetree.methods.rules import Butina, Diverse, Potential, Zahn
from mergetree.methods.single import Single
from mergetree.options.table import Options
from mergetree.runtime.choices import choose

METHODS: dict[str, Method] = {
    method.name: method
    for method in (
        Auto(),
        Hdbscan(takes_leaves=False),
        Hdbscan(takes_leaves=True),
        Ward(),
        Linkage("average"),
        Linkage("complete"),
        DbscanMethod(),
        Kmeans(),
        Zahn(),
        Single(),
        Butina(),
        Diverse(),
        Potential(),
    )
}


def method_for(options: Options) -> Method:
    """Give the method that is named, or that the options imply, if they all apply to it."""
    implied = (
        method.name
        for name in options.given("some methods")
        for method in METHODS.values()
        if name in method.implied_by
    )
    method = METHODS[choose("method", options.method or next(implied, Auto.name), METHODS)]
    method.check(options)
    return method


def method_of(found: Partition) -> Method:
    """Give the method that made a partition."""
    return METHODS[found.method]
