"""One subject of a finished audit, against the population."""
