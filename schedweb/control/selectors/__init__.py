"""Reads that pages, APIs and commands share. They call the engine on those callers' behalf."""
