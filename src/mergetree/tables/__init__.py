"""Bytes to typed columns, and back. Nothing here knows of clusters or of options."""
