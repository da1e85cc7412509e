"""Changes made to a fork, and what came of them."""
