"""A table with what is known of its rows: classes, labels, lists and folds. Start at read.py."""
