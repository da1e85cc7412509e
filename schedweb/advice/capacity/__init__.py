"""How much more fits, how many nodes to add, and which could go."""
