"""Hyperparameter search, on validation nodes alone."""
