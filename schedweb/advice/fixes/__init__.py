"""What would make a job, gang or reservation fit. Each fix has been tried on a fork."""
