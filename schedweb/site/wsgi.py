"""The WSGI application, for `manage.py runserver` and servers other than `schedweb serve`."""

import atexit
import os
from contextlib import ExitStack

from django.conf import settings
from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "schedweb.site.settings")
application = get_wsgi_application()

# These need Django to be set up.
from schedweb.site.watchdog import start_listening, start_watchdog  # noqa: E402
from schedweb.site.workers import running_workers  # noqa: E402

start_watchdog()
start_listening()
if not settings.REDIS_URL:  # the broker is in memory, so the workers must be in this process
    _running = ExitStack()
    _running.enter_context(running_workers())
    atexit.register(_running.close)
