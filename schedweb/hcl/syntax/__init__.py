"""Text to syntax tree: scan, mask, parse with python-hcl2, and convert."""
