"""`schedweb ready`: the readiness check, for a container that has no web server to ask."""

import typer

from schedweb.cli.startup import django_loaded


def ready() -> None:
    """Check that the database and the broker answer and a worker is alive. Exits 1 if not."""
    with django_loaded():
        from schedweb.control.selectors.health import readiness

        checks = readiness()
    for part, works in checks.items():
        typer.echo(f"{part}: {'ok' if works else 'unavailable'}")
    raise typer.Exit(int(not all(checks.values())))
