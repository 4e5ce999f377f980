"""Whether effects belong to people or to single samples: `--sample-effects`."""
