"""Users' files, read and written. Holds no algorithm."""
