"""Questions answered by deciding again on an altered copy."""
