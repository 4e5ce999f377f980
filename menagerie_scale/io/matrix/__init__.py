"""Score matrices: one row a probe, and one column a reference."""
