"""A cluster scheduler that shows its work."""
