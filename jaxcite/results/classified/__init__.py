"""What `classify` gives: the combined models, how good they are, and what to review."""
