"""Delimited text, however it is compressed and encoded."""
