"""A picture of every page, in light, in dark and at phone width, for a person to look over."""
