"""Working off the queue of evaluations, which is a table."""
