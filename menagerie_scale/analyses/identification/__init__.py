"""Each probe as a search of the gallery: the figures of `identify` and of `--identification`."""
