"""The Django app: models, the store, the write path, services, selectors and the worker."""
