"""The PyTorch Geometric side of each comparison."""
