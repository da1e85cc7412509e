"""What operators, machines and the clock do to a cluster. Each function returns a Change."""
