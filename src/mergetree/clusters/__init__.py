"""Describing and choosing clusters."""
