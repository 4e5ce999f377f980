"""The files that describe the scores: tables of subjects or samples, keys, and lists of ids."""
