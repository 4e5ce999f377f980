"""Folders and records that the commands write."""
