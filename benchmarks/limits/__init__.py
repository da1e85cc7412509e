"""Awkward shapes of work, each with the bounds that schedweb must keep under it."""
