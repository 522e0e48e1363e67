"""A table's model: applying it, saving it, and fitting again."""
