"""How far to trust clusters: stability, support, validity, gaps and doubt."""
