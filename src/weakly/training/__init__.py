"""A fit: `prepare` the data once, then `learn` a target. Start at fit.py."""
