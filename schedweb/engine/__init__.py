"""Scheduling as pure functions of a snapshot."""
