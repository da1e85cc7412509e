"""The Django project: settings, URLs, the Celery app, and the means to run them in one process."""

# Imported with the settings, so that `control.dispatch` sends to the configured broker.
from schedweb.site.celery import app as celery_app

__all__ = ["celery_app"]
