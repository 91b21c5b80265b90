"""A fitted model as a file that runs without this library."""

from weakly.export.write import Export, export
