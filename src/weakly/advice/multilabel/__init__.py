"""Advice for several labels a row: the yes/no advice for each class, and what joins them."""
