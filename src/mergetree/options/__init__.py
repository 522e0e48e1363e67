"""The options of every command and of ``analyze``. Importing them needs no NumPy or Numba."""
