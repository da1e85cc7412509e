"""Compares where random jobs fit on random nodes."""
