"""People who may be enrolled twice, and samples that may be mislabelled."""
