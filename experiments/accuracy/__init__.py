"""The experiments behind the accuracy figures."""
