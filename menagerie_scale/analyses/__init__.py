"""The optional analyses."""
