"""Saved fits: the archive, the registry of its records, and migrations."""
