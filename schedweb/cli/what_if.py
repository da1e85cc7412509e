"""`schedweb what-if`: try changes on a copy of a cluster, without a server."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from schedweb.cli.cluster_options import BAD_INPUT, ClusterOption, at_rest, load_cluster
from schedweb.cli.job_options import VarFileOption, VarOption

SAFE, LEAVES_SHORT = 0, 1


def what_if(
    changes: Annotated[
        list[str], typer.Argument(metavar="CHANGE...", help="Each in quotes, in order.")
    ],
    cluster: ClusterOption,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole answer.")] = False,
    running: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A job to place before the changes. May be repeated."),
    ] = None,
    var: VarOption = None,
    var_file: VarFileOption = None,
) -> None:
    """Show what changes would move, evict and strand. Changes nothing.

    Exits 0 if nothing is stranded and no reservation loses room, 1 otherwise, 2 for bad input.

    \b
    "drain east-01 east-02"     "lose rack=r4"      "eligible east-03"
    "drain datacenter=west deadline=10m"            "release NAME"
    "add 3 like=east-01"        "add 2 cpu=16GHz memory=64GiB meta.rack=r9"
    "submit api.nomad.hcl"      "scale api 8 group=web"     "stop api"
    "settings strategy=spread preempt=system,service priority_gap=20"
    """
    import msgspec

    from schedweb.advice.what_if import outcome
    from schedweb.cli.what_if_changes import read_change, read_submission
    from schedweb.cli.what_if_output import print_what_if
    from schedweb.domain.errors import Refused

    try:
        steps = [read_change(text, var, var_file) for text in changes]
        rest = at_rest(load_cluster(cluster))
        for file in running or ():
            rest.submit(read_submission(file, None, None).job())
        answer = outcome.what_if(rest, steps)
    except Refused as refusal:
        typer.echo(str(refusal), err=True)
        raise typer.Exit(BAD_INPUT) from None
    if as_json:
        sys.stdout.write(msgspec.json.encode(answer).decode() + "\n")
    else:
        print_what_if(answer)
    raise typer.Exit(SAFE if answer.safe else LEAVES_SHORT)
