"""Clusters with no tuning, in stages: prepare, candidates, evidence, select, assign."""
