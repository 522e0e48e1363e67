"""Fitted clusters that can place new rows, and their files."""
