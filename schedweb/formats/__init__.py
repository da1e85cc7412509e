"""Outside forms, in and out."""
