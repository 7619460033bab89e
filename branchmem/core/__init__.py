"""Records, settings, errors and text handling, on the standard library alone."""
