"""Files in binary formats, and arrays in memory, as tables."""
