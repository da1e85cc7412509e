"""The Django app: storage, services and the queue."""
