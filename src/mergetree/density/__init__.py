"""Fields, kernel estimates, their error band, and modes."""
