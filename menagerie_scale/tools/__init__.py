"""The commands other than `audit`."""
