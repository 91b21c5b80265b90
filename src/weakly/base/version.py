"""The release's number, for the layers that may not import the package's front."""

__version__ = "0.3.0"
