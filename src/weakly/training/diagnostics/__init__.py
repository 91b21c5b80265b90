"""The figures and warnings that a fit reports."""
