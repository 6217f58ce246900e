"""The files that graphs are shared in. Each format is a short mapping onto the two tables, or onto arrays."""
