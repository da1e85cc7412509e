"""The `schedweb` command.

Each command imports what is slow to load only when it runs, so that the others start quickly.
"""

import atexit
import gc
from typing import Annotated

import typer

from schedweb.cli.backup import backup, restore
from schedweb.cli.capacity import capacity
from schedweb.cli.check import check, ready
from schedweb.cli.export import export
from schedweb.cli.importing import import_
from schedweb.cli.moves import make_room, rebalance
from schedweb.cli.parse import parse
from schedweb.cli.plan import plan
from schedweb.cli.resilience import resilience
from schedweb.cli.runbooks import fix
from schedweb.cli.serve import serve, worker
from schedweb.cli.token import link, token
from schedweb.cli.waves import waves
from schedweb.cli.what_if import what_if

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"schedweb {version('schedweb')}")
        raise typer.Exit


@app.callback()
def schedweb(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """A cluster scheduler that shows its work."""
    # Searching for garbage, while importing and again at exit, is much of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


app.command()(serve)
app.command()(worker)
app.command()(token)
app.command()(link)
app.command()(check)
app.command()(ready)
app.command()(backup)
app.command()(restore)
app.command()(parse)
app.command()(plan)
app.command()(what_if)
app.command()(resilience)
app.add_typer(capacity, name="capacity")
app.command()(make_room)
app.command()(rebalance)
app.command()(waves)
app.command()(fix)
app.command("import")(import_)
app.command()(export)
