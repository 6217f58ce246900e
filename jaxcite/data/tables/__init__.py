"""A data set from a table of nodes and a table of edges."""
