"""Matplotlib figures. Each is written once, for files, notebooks and the report alike."""
