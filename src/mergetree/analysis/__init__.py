"""One function for each command, from its input to a plain result. Nothing here prints."""
