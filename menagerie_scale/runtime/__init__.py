"""Where Dask graphs run: the scheduler, the memory budget, scratch space and progress."""
