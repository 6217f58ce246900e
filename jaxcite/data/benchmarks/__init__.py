"""The benchmarks: their registry, their download, and a reader for each of their layouts."""
