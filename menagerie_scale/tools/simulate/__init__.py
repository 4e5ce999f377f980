"""Seeded synthetic scores with known animals. Only `options` is free of NumPy."""
