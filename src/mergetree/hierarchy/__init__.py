"""The cluster tree: cuts, merge heights, diagrams and exchange formats."""
