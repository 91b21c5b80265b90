"""A table with what is known of its rows, prepared for learning. Start at prepare.py."""
