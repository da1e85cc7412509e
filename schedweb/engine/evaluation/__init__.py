"""One attempt at a job, a gang or a reservation: what must change, and the decision."""
