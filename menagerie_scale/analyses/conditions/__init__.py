"""Error rates by condition of capture: `--by` with a column of the scores or of the samples."""
