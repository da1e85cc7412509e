"""Where a server's questions are answered: in processes of its own, or through Celery workers."""
