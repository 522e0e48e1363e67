"""The front door for Python: from a table to an answer, in one call."""
