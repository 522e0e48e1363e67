"""The instructions that kernels may use."""

from functools import cache

from numba import config
from numba.core.codegen import get_host_cpu_features


@cache
def compiles_for(feature: str) -> bool:
    """Ask Numba's target, which can be plainer than the host, as under NUMBA_CPU_NAME=generic."""
    features = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
    return f"+{feature}" in features.split(",")
