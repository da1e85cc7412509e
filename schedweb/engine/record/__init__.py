"""What a decision saw and why it chose as it did, and the stored form of that."""
