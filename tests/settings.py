"""The real settings, in a home folder of their own. Set TEST_DATABASE_URL to use PostgreSQL."""

import atexit
import os
import shutil
import tempfile

_home = tempfile.mkdtemp(prefix="schedweb-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
for _name in [name for name in os.environ if name.startswith("SCHEDWEB_")]:
    del os.environ[_name]
os.environ["SCHEDWEB_HOME"] = _home
os.environ["DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")
os.environ["REDIS_URL"] = ""
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"  # Playwright keeps an event loop running

from schedweb.site.settings import *  # noqa: E402, F403
from schedweb.site.settings import DATABASES  # noqa: E402

if not os.environ["DATABASE_URL"]:
    # A file rather than memory, so that threads meet the locking that they meet in production.
    DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}
    DATABASES["default"]["OPTIONS"]["init_command"] += ";PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or each test client would first list every static file
