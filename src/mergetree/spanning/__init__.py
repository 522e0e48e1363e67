"""From a space to its minimum spanning tree."""
