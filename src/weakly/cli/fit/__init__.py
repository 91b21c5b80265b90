"""`weakly fit`. Start at command.py."""
