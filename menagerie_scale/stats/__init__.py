"""Pure functions from sums by subject to figures. They know neither files nor Dask.

Scores come in as similarities. Where a figure is in the input's units, `sign` (-1 for distances)
turns them back.
"""
