"""One stage for each source of supervision. `sources.py` runs them in turn."""
