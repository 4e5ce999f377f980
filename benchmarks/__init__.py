"""Measurements of the product, and the independent answers that it is checked against."""
