"""The SQL of a condition, as a Polars expression."""
