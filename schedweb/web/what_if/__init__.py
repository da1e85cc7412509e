"""The pages on which a what-if is composed and its answer read."""
