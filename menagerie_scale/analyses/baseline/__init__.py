"""What changed since an earlier audit: `--baseline`."""
