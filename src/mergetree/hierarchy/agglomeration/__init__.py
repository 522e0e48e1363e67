"""Ward, average and complete linkage."""
