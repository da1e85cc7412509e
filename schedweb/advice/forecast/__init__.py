"""What to buy for a margin and at what price, what the cluster costs today, and when it fills."""
