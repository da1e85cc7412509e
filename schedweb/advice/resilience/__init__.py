"""Which losses of nodes would leave work without a place."""
