"""Finished audits of one population, side by side."""
