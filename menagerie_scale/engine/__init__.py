"""Builds and runs the Dask graphs that turn a source into `Measurements`."""
