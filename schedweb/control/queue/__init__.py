"""The queue of evaluations, which is a table, and the work of emptying it."""
