"""Asking a language model: which one, about which rows, and what its replies mean."""
