"""`schedweb backup` and `schedweb restore`, which also move data from one database to another."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Annotated

import typer

from schedweb.cli.startup import django_loaded, fail, refusals_explained


def backup(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="A new file, or - for stdout.")],
) -> None:
    """Write everything to one file, even while the server runs. The file holds secrets."""
    with django_loaded(), refusals_explained(), _output(path) as stream:
        from schedweb.site.backup.save import backup_save

        unreadable = backup_save(stream)
    if unreadable:
        typer.echo(
            f"schedweb: this secret key cannot read {unreadable} of the mirrors' tokens and"
            " channels' URLs, so neither can the backup. Run it with the server's"
            " SCHEDWEB_SECRET_KEY.",
            err=True,
        )


def restore(
    stream: Annotated[
        typer.FileBinaryRead, typer.Argument(metavar="FILE", help="A backup, or - for stdin.")
    ],
    replace: Annotated[
        bool, typer.Option("--replace", help="Discard what the database holds now.")
    ] = False,
) -> None:
    """Fill the database from a backup, made of SQLite or PostgreSQL. Stop the server first."""
    with django_loaded(), refusals_explained():
        from schedweb.control.models import Cluster, User
        from schedweb.explain.words import count, moment
        from schedweb.site.backup.restore import backup_restore

        header = backup_restore(stream, replace=replace)
        clusters, users = Cluster.objects.count(), User.objects.count()
    typer.echo(
        f"Restored {count(clusters, 'cluster')} and {count(users, 'user')},"
        f" as of {moment(header.made_at)}."
    )


@contextmanager
def _output(path: Path) -> Iterator[IO[bytes]]:
    try:
        if str(path) != "-":
            with _new_file(path) as stream:
                yield stream
        elif sys.stdout.isatty():
            fail("A backup is not text. Name a file, or redirect the output.")
        else:
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
    except OSError as error:
        fail(f"Cannot write {path}: {error.strerror}.")


@contextmanager
def _new_file(path: Path) -> Iterator[IO[bytes]]:
    """Only its owner can read it, and it gets its name once it is whole."""
    if path.exists():
        fail(f"{path} already exists. Name a new file.")
    draft = tempfile.NamedTemporaryFile(dir=path.parent, suffix=".partial", delete=False)  # noqa: SIM115
    try:
        with draft:
            yield draft
            draft.flush()
            os.fsync(draft.fileno())
        Path(draft.name).rename(path)
    finally:
        Path(draft.name).unlink(missing_ok=True)
