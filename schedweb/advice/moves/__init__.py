"""Moving allocations: to open a hole for work that waits, or to restore a spread."""
