"""The same exact tree on a Dask cluster."""

from importlib.util import find_spec

from mergetree.errors import InputError

if not find_spec("distributed"):
    raise InputError('This needs Dask. Run: pip install "mergetree[dask]"')

from mergetree.distributed.driver import spanning_tree

__all__ = ["spanning_tree"]
