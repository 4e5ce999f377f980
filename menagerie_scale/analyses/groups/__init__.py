"""Error rates and animals by group of subjects: `--groups`."""
