"""Frozen value types and the constraint operators. Times are seconds since the epoch."""
