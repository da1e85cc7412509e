"""Running the same experiment on both kinds of installation."""

import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.servers import Site

FORMS = ("SQLite", "PostgreSQL")


@contextmanager
def installed(form, command=Site.command, **settings):
    """Give a site, an admin's token, and the processes, of which the first is the web server."""
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder), **settings) as site:
        site.command = command
        if form == "PostgreSQL":
            site.use_postgres()
            site.use_redis()
        token = site.token()
        workers = [site.worker(), site.worker()] if form == "PostgreSQL" else []
        yield site, token, [site.serve(), *workers]


def report(problems):
    """Return the exit code."""
    print(*problems or ["ok"], sep="\n")
    return int(bool(problems))
