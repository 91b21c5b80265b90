"""Choosing a cut, and what to expect of it. Start at choice.py."""
