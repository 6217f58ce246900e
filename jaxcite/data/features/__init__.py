"""What each feature is, and the steps that scale it."""
