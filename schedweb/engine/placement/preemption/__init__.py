"""Making room by eviction: whom on one node, which node, and why not."""
