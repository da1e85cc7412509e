"""What every command that needs the database does first."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer


def fail(message: str, code: int = 2) -> NoReturn:
    typer.echo(f"schedweb: {message}", err=True)
    raise typer.Exit(code)


def start_django(*, migrate: bool = True) -> None:
    """Load the settings and bring the database up to date, or stop with a hint."""
    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.db import DatabaseError

    os.environ["DJANGO_SETTINGS_MODULE"] = "schedweb.site.settings"
    try:
        django.setup()
        from schedweb.site.schema import ensure_schema

        ensure_schema(migrate=migrate)
    except ImproperlyConfigured as error:
        fail(str(error))
    except (DatabaseError, OSError) as error:
        setting = "DATABASE_URL" if os.environ.get("DATABASE_URL") else "SCHEDWEB_HOME"
        fail(f"The database cannot be used. Check {setting}.\n{error}")


@contextmanager
def refusals_explained() -> Iterator[None]:
    from schedweb.domain.errors import Refused

    try:
        yield
    except Refused as refusal:
        fail(str(refusal))
