"""A cluster at one moment, and the changes that lead from one moment to the next."""
