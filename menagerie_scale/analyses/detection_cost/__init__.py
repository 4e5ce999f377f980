"""The least detection cost and minCllr: `--dcf`."""
