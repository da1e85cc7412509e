"""What must change for a job to be as written. Where things go is not decided here."""
