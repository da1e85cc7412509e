"""Snapshots and records in which other namespaces' work takes the same room, but has no name."""
