"""From a raw table to a matrix of features."""

from weakly.features.encoder import TableEncoder

__all__ = ["TableEncoder"]
