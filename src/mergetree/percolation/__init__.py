"""Percolation: how the largest cluster grows, among points and on lattices."""
