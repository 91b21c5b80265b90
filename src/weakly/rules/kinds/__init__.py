"""The kinds of rule that a rules file can hold. Start at choice.py."""
