"""Rules written in Python: Polars expressions and functions."""
