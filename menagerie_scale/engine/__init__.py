"""Turns scores into sums by subject, with two primitives: `groupby` and `shuffle`."""
