"""A decision's record as sentences, funnels and tables."""
