"""Runs and searches on disk. docs/saved-runs.md has the formats."""
