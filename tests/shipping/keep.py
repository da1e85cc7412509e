"""Keep a database and a backup as this release writes them: `python -m tests.shipping.keep`."""

import json
import lzma
import os
import tempfile
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

import django

KEPT = Path(__file__).with_name("releases")
DATABASE, BACKUP, FACTS = "schedweb.sqlite3.xz", "backup.gz", "facts.json.xz"


def write_release(folder):
    from django.test import override_settings

    from schedweb.control import clock
    from schedweb.control.store import sql
    from schedweb.site.backup.save import backup_save
    from schedweb.site.schema import ensure_schema
    from tests.shipping import sample
    from tests.shipping.databases import database_at

    folder.mkdir(parents=True, exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as scratch,
        override_settings(SECRET_KEY=sample.SECRET_KEY, ALLOWED_HOSTS=["testserver"]),
        patch("schedweb.control.dispatch.send"),
    ):
        path = Path(scratch, "schedweb.sqlite3")
        with database_at(path):
            ensure_schema(migrate=True)
            sample.fill()
            facts = {"at": clock.now(), "clusters": sample.facts(), "newer": sample.newer_facts()}
            with (folder / BACKUP).open("wb") as stream:
                backup_save(stream)
            sql.execute("VACUUM")
        (folder / DATABASE).write_bytes(lzma.compress(path.read_bytes()))
    (folder / FACTS).write_bytes(lzma.compress(json.dumps(facts).encode()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        # Not the tests' settings, whose quick hash of passwords no release writes.
        os.environ["DJANGO_SETTINGS_MODULE"] = "schedweb.site.settings"
        os.environ["SCHEDWEB_HOME"] = home
        django.setup()
        write_release(KEPT / version("schedweb"))
    print(f"Commit {KEPT / version('schedweb')}")
