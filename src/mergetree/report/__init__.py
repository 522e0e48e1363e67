"""One HTML page that works offline. Holds no algorithm."""
