"""Conditions that an audit must meet: `--require`."""
