"""Embeddings, which are compared as they are read."""
