"""`schedweb export`: a whole cluster as a folder."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from schedweb.cli.startup import refusals_explained, start_django

if TYPE_CHECKING:
    from schedweb.engine import Change


def export(
    folder: Annotated[Path, typer.Argument(help="Where to write. Made if there is none.")],
    cluster: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the default cluster.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an earlier export in the folder.")
    ] = False,
    at: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="A past moment: seconds since 1970, or 2027-01-15T02:14 in UTC."
        ),
    ] = None,
) -> None:
    """Write a cluster as a folder that `import` and `plan --cluster` read.

    It holds the jobs' sources, and so any secrets in them.
    """
    start_django()
    from schedweb.control.selectors.clusters import cluster_for_region, cluster_get
    from schedweb.control.selectors.journal import cluster_at
    from schedweb.control.services.transfer import cluster_export
    from schedweb.formats.folder import write_folder
    from schedweb.formats.moments import read_moment

    with refusals_explained():
        source = cluster_get(None, cluster) if cluster else cluster_for_region(None, "")
        if at is not None:
            source = cluster_at(source, read_moment(at))
        contents = cluster_export(cluster=source, user=None)
        write_folder(folder, contents, overwrite=overwrite)
    typer.echo(f'Wrote "{source.name}" to {folder}: {contents_text(contents.change)}.')


def contents_text(change: "Change") -> str:
    """`3 nodes, 2 jobs and 5 active allocations`."""
    from schedweb.explain.words import count

    present = sum(not allocation.ended for allocation in change.allocations.values())
    nodes, jobs = count(len(change.nodes), "node"), count(len({k for k, _ in change.jobs}), "job")
    return f"{nodes}, {jobs} and {count(present, 'active allocation')}"
