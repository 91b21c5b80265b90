"""Python's regular expressions, run on faster engines with the same meaning."""
