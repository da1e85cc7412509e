"""The WSGI application. Under a server other than `schedweb serve`, set REDIS_URL."""

import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "schedweb.site.settings")
application = get_wsgi_application()
