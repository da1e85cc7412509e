"""What-ifs: the kinds of change, making them on a fork, and reporting their effects."""
