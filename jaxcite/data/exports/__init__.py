"""Bibliographic exports, as they are downloaded. Each format is a short mapping onto the table of nodes."""
