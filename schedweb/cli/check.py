"""`schedweb check` and `schedweb ready`: audit a database, and ask whether it can schedule."""

from typing import Annotated

import typer

from schedweb.cli.startup import django_loaded, refusals_explained, start_django


def check(
    names: Annotated[
        list[str] | None, typer.Option("--cluster", help="Only this cluster. May be repeated.")
    ] = None,
    patience: Annotated[
        float, typer.Option(min=0, help="Seconds that due work may have waited for a worker.")
    ] = 30,
) -> None:
    """Check that no node is overcommitted and no work is lost or stuck. Exits 1 if any is."""
    start_django(migrate=False)
    from schedweb.control.models import Cluster
    from schedweb.control.selectors.clusters import cluster_get
    from schedweb.control.selectors.invariants import cluster_faults, database_faults

    with refusals_explained():
        clusters = [cluster_get(None, name) for name in names] if names else Cluster.objects.all()
        reports = {"database": database_faults()}
        reports |= {f"cluster {c.name}": cluster_faults(c, patience) for c in clusters}
    for subject, faults in reports.items():
        for line in faults or ["ok"]:
            typer.echo(f"{subject}: {line}")
    raise typer.Exit(int(any(reports.values())))


def ready() -> None:
    """Check that the database and the broker answer and a worker is alive. Exits 1 if not."""
    # For a container that has no web server to ask.
    with django_loaded():
        from schedweb.control.selectors.health import readiness

        checks = readiness()
    for part, works in checks.items():
        typer.echo(f"{part}: {'ok' if works else 'unavailable'}")
    raise typer.Exit(int(not all(checks.values())))
