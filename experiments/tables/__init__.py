"""The docs' tables and figure, from the result files."""
