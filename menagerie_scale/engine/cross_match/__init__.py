"""The impostor scores of a cross-match, which are counted and never stored.

They lie on a grid, so one count for each level gives every rank. A pass that needs the rows
themselves computes the tiles again, unless the few rows that are kept in memory will do.
"""
