"""Clusters with no tuning: prepare the rows, cut them into pieces, and let a judge join those."""
