"""`schedweb check`: audit a database, even one that is in use."""

from typing import Annotated

import typer

from schedweb.cli.startup import refusals_explained, start_django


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
