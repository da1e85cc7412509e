"""What the commands for what-ifs, resilience, capacity and moves share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from schedweb.cli.cluster_options import at_rest, bad_input_explained, load_cluster

if TYPE_CHECKING:
    from schedweb.advice.fork import Fork

JsonOption = Annotated[bool, typer.Option("--json", help="Print the whole answer.")]
NamespaceOption = Annotated[str, typer.Option(metavar="NAME", help="The job's namespace.")]
RunningOption = Annotated[
    list[Path] | None,
    typer.Option(metavar="FILE", help="A job to submit before asking. May be repeated."),
]


@contextmanager
def asking(
    cluster: str, running: list[Path] | None, encoding: list[str] | None = None
) -> Iterator["Fork"]:
    """The baseline fork, with those jobs. A refusal is printed, and exits with BAD_INPUT."""
    from schedweb.cli.what_if_changes import read_submission

    with bad_input_explained():
        baseline = at_rest(load_cluster(cluster, encoding=encoding))
        for file in running or ():
            baseline.submit(read_submission(file, None, None, encoding).job())
        yield baseline.branch()


def finish(
    answer: object, as_json: bool, summary: str, lists: dict[str, list[str]], passes: bool
) -> NoReturn:
    """`lists` are printed under their headings, unless they are empty."""
    import msgspec

    from schedweb.cli.terminal import listed, plain, print_blocks

    if as_json:
        sys.stdout.write(msgspec.json.encode(answer).decode() + "\n")
    else:
        print_blocks(
            [plain(summary, "bold"), *(listed(*each) for each in lists.items() if each[1])]
        )
    raise typer.Exit(0 if passes else 1)
