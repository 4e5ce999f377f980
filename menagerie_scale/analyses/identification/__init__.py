"""Each probe as a search of the gallery: `--identification`."""
