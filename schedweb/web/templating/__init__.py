"""Filters and tags that every template has, with no `load`."""
