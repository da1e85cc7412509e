"""Which losses of nodes a cluster would not get over."""
