"""The model file: a zip of JSON and plain arrays. Loading one runs no code."""

from weakly.model_file.archive import read, write
