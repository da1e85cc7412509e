"""What every command that needs the database does first."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer


def fail(message: str, code: int = 2) -> NoReturn:
    typer.echo(f"schedweb: {message}", err=True)
    raise typer.Exit(code)


def start_django(*, migrate: bool = True) -> None:
    """Load the settings and bring the database up to date, or stop with a hint."""
    with django_loaded():
        from schedweb.site.schema import ensure_schema

        ensure_schema(migrate=migrate)


@contextmanager
def django_loaded() -> Iterator[None]:
    """Load the settings. If they or the database fail, now or in the block, stop with a hint."""
    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.db import DatabaseError

    os.environ["DJANGO_SETTINGS_MODULE"] = "schedweb.site.settings"
    try:
        django.setup()
        yield
    except ImproperlyConfigured as error:
        fail(str(error))
    except (DatabaseError, OSError) as error:
        setting = "DATABASE_URL" if os.environ.get("DATABASE_URL") else "SCHEDWEB_HOME"
        fail(f"The database cannot be used. Check {setting}.\n{error}")


def tune_interpreter() -> None:
    """For a process that runs long. Call it once everything is imported."""
    gc.freeze()
    gc.set_threshold(50_000)  # a large decision makes many objects, and hardly any cycle
    # A thread gives up the interpreter at every query, and by default waits 5 ms to get it back.
    sys.setswitchinterval(0.0005)


@contextmanager
def refusals_explained() -> Iterator[None]:
    from schedweb.domain.errors import Refused

    try:
        yield
    except Refused as refusal:
        fail(str(refusal))
