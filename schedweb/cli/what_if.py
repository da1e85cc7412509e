"""`schedweb what-if`: try changes on a copy of a cluster, without a server."""

import sys
from typing import Annotated

import typer

from schedweb.cli.cluster_options import ClusterOption, bad_input_explained
from schedweb.cli.encodings import EncodingOption
from schedweb.cli.job_options import VarFileOption, VarOption
from schedweb.cli.questions import JsonOption, RunningOption, asking

SAFE, LEAVES_SHORT = 0, 1


def what_if(
    changes: Annotated[
        list[str], typer.Argument(metavar="CHANGE...", help="Each in quotes, in order.")
    ],
    cluster: ClusterOption,
    as_json: JsonOption = False,
    running: RunningOption = None,
    var: VarOption = None,
    var_file: VarFileOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Show what changes would move, evict and strand. Changes nothing.

    Exits 0 if nothing is stranded and no reservation loses room, 1 if not or if that is not
    known, and 2 for bad input.

    \b
    "drain east-01 east-02"     "lose rack=r4"      "eligible east-03"
    "drain datacenter=west deadline=10m"            "release NAME"
    "add 3 like=east-01"        "add 2 cpu=16GHz memory=64GiB meta.rack=r9"
    "submit api.nomad.hcl"      "scale api 8 group=web"     "stop api"
    "quota ml memory=64GiB gpus=8"                  "quota ml lift=true"
    "settings strategy=spread preempt=system,service priority_gap=20"
    """
    import msgspec

    from schedweb.advice.what_if import outcome
    from schedweb.cli.what_if_changes import read_change
    from schedweb.cli.what_if_output import print_what_if

    with bad_input_explained():
        steps = [read_change(text, var, var_file, encoding) for text in changes]
    with asking(cluster, running, encoding) as baseline:
        answer = outcome.what_if(baseline, steps)
    if as_json:
        sys.stdout.write(msgspec.json.encode(answer).decode() + "\n")
    else:
        print_what_if(answer)
    raise typer.Exit(SAFE if answer.safe else LEAVES_SHORT)
