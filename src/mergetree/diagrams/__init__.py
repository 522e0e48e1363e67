"""Diagrams of dots, and the distance between them. Knows nothing of trees."""
