"""Internal utilities. This file imports nothing, so that `--help` does not load NumPy."""
