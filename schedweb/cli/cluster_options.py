"""What the commands that need no server share: the cluster that they ask about."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from schedweb.cli.encodings import encoding_of

if TYPE_CHECKING:
    from schedweb.advice.fork import Fork
    from schedweb.engine import Snapshot

BAD_INPUT = 2

ClusterOption = Annotated[
    str,
    typer.Option(
        "--cluster",
        metavar="PATH",
        help="An inventory file, an export folder or a Nomad server's address.",
    ),
]


@contextmanager
def bad_input_explained() -> Iterator[None]:
    """A refusal is printed, and exits with BAD_INPUT."""
    from schedweb.domain.errors import Refused

    try:
        yield
    except Refused as refusal:
        typer.echo(str(refusal), err=True)
        raise typer.Exit(BAD_INPUT) from None


def load_cluster(path: str, encoding: list[str] | None = None) -> "Snapshot":
    """Exits with BAD_INPUT, saying why, if it cannot be read."""
    from schedweb.formats.sources import load_snapshot

    with bad_input_explained():
        loaded = load_snapshot(path, encoding=encoding_of(path, encoding))
    for note in loaded.notes:
        typer.echo(note, err=True)
    return loaded.snapshot


def at_rest(snapshot: "Snapshot") -> "Fork":
    from schedweb.advice.fork import Fork

    return Fork.at_rest(snapshot, time.time(), is_loaded=True)
