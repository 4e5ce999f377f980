"""A finished audit: in memory, in its folder, and read back."""
