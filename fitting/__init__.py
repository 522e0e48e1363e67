"""Fit the judge of ``find_clusters``, and score it on sets that it was not fitted on."""
