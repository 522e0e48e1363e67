"""The engine for many dimensions, bits, sparse rows, callables and full matrices."""
