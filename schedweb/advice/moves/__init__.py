"""Plans that move allocations: to make room for work that waits, or to restore a spread."""
