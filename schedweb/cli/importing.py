"""`schedweb import`: a live Nomad as a mirror, an exported folder, or an inventory of nodes."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from schedweb.cli.encodings import EncodingOption, encoding_of
from schedweb.cli.export import contents_text
from schedweb.cli.startup import fail, refusals_explained, start_django

if TYPE_CHECKING:
    from schedweb.control.models import Cluster
    from schedweb.formats.inventory import Preview

_NOMAD = "For nomad"


def _seconds(text: str) -> int:
    from schedweb.formats.durations import whole_seconds

    try:
        return whole_seconds(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def import_(
    source: Annotated[
        str,
        typer.Argument(
            metavar="nomad|FILE|FOLDER",
            help="The word nomad, an inventory "
            "(HCL, CSV, .xlsx, .xls, .ods or node JSON), or an exported folder.",
        ),
    ],
    cluster: Annotated[str, typer.Option(metavar="NAME", help="Made if there is none.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would be imported, and change nothing.")
    ] = False,
    encoding: EncodingOption = None,
    address: Annotated[
        str | None, typer.Option(metavar="URL", help="Default: NOMAD_ADDR.", rich_help_panel=_NOMAD)
    ] = None,
    region: Annotated[
        str | None, typer.Option(help="Default: NOMAD_REGION.", rich_help_panel=_NOMAD)
    ] = None,
    interval: Annotated[
        int | None,
        typer.Option(
            metavar="DURATION",
            parser=_seconds,
            help="Between refreshes, such as 45 or 5m. Default: 30s.",
            rich_help_panel=_NOMAD,
        ),
    ] = None,
) -> None:
    """Mirror a live Nomad, or import an inventory of nodes or an exported cluster.

    Nomad is only ever read. Its token comes from NOMAD_TOKEN, and its certificates from
    NOMAD_CACERT, NOMAD_CLIENT_CERT and the nomad command's other variables.
    """
    if "://" in source:
        fail("To mirror an address, run: schedweb import nomad --address URL --cluster NAME")
    if source != "nomad" and (address or region or interval is not None):
        fail("--address, --region and --interval are only for `schedweb import nomad`.")
    if encoding and (source == "nomad" or Path(source).is_dir()):
        fail("--encoding is only for an inventory.")
    with refusals_explained():
        if source == "nomad":
            _import_nomad(cluster, address, region, interval, dry_run)
        elif Path(source).is_dir():
            _import_folder(cluster, Path(source), dry_run)
        else:
            _import_inventory(cluster, Path(source), encoding_of(source, encoding), dry_run)
    if dry_run:
        typer.echo("This was a dry run, so nothing was imported.")


def _import_nomad(
    name: str, address: str | None, region: str | None, interval: int | None, dry_run: bool
) -> None:
    from schedweb.cli.progress import reading_progress
    from schedweb.formats.nomad.client import NomadClient
    from schedweb.formats.nomad.connection import Connection
    from schedweb.formats.nomad.live import read_cluster

    connection = Connection.from_environment(os.environ, address=address, region=region)
    if dry_run:
        with reading_progress() as progress, NomadClient(connection) as client:
            reading = read_cluster(client, progress=progress)
        typer.echo(f"{connection.address} has {contents_text(reading.change)}.")
        _note(reading.warnings)
        return
    start_django()
    from schedweb.control.services.mirror_refresh import mirror_import
    from schedweb.control.services.mirrors import CAVEAT, DEFAULT_INTERVAL

    every = DEFAULT_INTERVAL if interval is None else interval
    with reading_progress() as progress:
        mirror = mirror_import(name=name, connection=connection, interval=every, progress=progress)
    _report(mirror.cluster)
    _note([*mirror.warnings, CAVEAT])
    typer.echo(f"While `schedweb serve` runs, it follows {mirror.address}.")


def _import_folder(name: str, path: Path, dry_run: bool) -> None:
    from schedweb.formats.folder import read_folder

    contents = read_folder(path)
    _note(contents.notes)
    if dry_run:
        typer.echo(f"{path} has {contents_text(contents.change)}.")
        return
    start_django()
    from schedweb.control.services.transfer import cluster_import

    _report(cluster_import(user=None, name=name, contents=contents))


def _import_inventory(name: str, path: Path, encoding: str, dry_run: bool) -> None:
    from schedweb.formats.sources import load_inventory

    inventory = load_inventory(path, encoding)
    start_django()
    from django.db import transaction

    from schedweb.control.models import Cluster
    from schedweb.control.selectors.node_plans import rehearsal_of, stopping_text
    from schedweb.control.services.clusters import cluster_create
    from schedweb.control.services.nodes import nodes_import, nodes_preview

    with transaction.atomic():
        known = Cluster.objects.filter(name=name).first()
        cluster = known or cluster_create(user=None, name=name)
        service = nodes_preview if dry_run else nodes_import
        found = service(cluster=cluster, user=None, inventory=inventory)
        transaction.set_rollback(dry_run)
    _print_preview(found)
    if found.stopping:
        typer.echo(
            _plain(f"{'This stops' if dry_run else 'Stopped'} {stopping_text(found.stopping)}.")
        )
    if known and dry_run and (rehearsal := rehearsal_of(known, None, found.nodes, found.volumes)):
        typer.echo(_plain("\n  ".join(rehearsal.lines)))
    _note(found.notes)
    typer.echo(f'{"Cluster" if known else "New cluster"} "{name}": {found.summary}.')


def _print_preview(found: "Preview") -> None:
    for node, differences in found.changed:
        typer.echo(_plain(f"~ {node.name}: {'; '.join(map(str, differences))}"))
    for node in found.added:
        size = f"{node.cpu:,} MHz, {node.memory:,} MB"
        typer.echo(f"+ {node.name}: {size}, in {node.datacenter}, pool {node.pool}")
    for change in found.volume_changes:
        typer.echo(_plain(f"{'+' if change.is_new else '~'} volume {change.title}: {change.text}"))


def _report(cluster: "Cluster") -> None:
    from schedweb.control.selectors.shortfalls import short_evaluations
    from schedweb.control.store.snapshots import snapshot_of
    from schedweb.engine import Change

    cluster.refresh_from_db()
    snapshot = snapshot_of(cluster)
    allocations = (one for own in snapshot.allocations.values() for one in own.values())
    held = contents_text(Change.of(*snapshot.nodes, *snapshot.jobs.values(), *allocations))
    typer.echo(f'Cluster "{cluster.name}" ({cluster.mode}) has {held}.')
    for short in short_evaluations(cluster):
        # A reservation's summary, unlike a job's, does not start with its name.
        subject = f"Reservation {short.key.id}: " if short.key.is_reservation else ""
        typer.echo(_plain(subject + short.summary))


def _note(notes: Iterable[str]) -> None:
    for note in notes:
        typer.echo(_plain(f"Note: {note}"), err=True)


def _plain(text: str) -> str:
    """Replace control characters, since names and values come from outside."""
    return "".join(c if c.isprintable() or c == "\n" else "?" for c in text)
