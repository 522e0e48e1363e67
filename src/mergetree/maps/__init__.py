"""Places in two dimensions for rows of any kind."""
