"""Reads that pages, APIs and commands share."""
