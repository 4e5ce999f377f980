"""Numba kernels. They know arrays, and neither files nor Dask."""
