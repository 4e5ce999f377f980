"""Measure how often each verdict, name and interval is wrong, on simulated systems of known truth.

The product's statistics are called directly, on sums made in memory.
"""
