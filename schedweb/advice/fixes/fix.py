"""A fix, as pages, the API and the terminal are given it."""

import json
from typing import Any, Literal

from schedweb.advice.what_if.entries import Affected
from schedweb.explain.words import OutputValue

Kind = Literal[
    "cpu",
    "memory",
    "disk",
    "cores",
    "devices",
    "count",
    "canary",
    "constraint",
    "datacenter",
    "pool",
    "distinct_hosts",
    "port",
    "volume",
    "priority",
    "add_nodes",
    "eligible",
    "release",
    "quota",
    "resubmit",
    "combined",
]


class DiffLine(OutputValue, frozen=True):
    sign: Literal["+", "-"]
    line: int  # in the new text or the old
    text: str


class Fix(OutputValue, frozen=True, omit_defaults=True):
    """Once it is made and the rollout has ended, `places` allocations or holds have a place.

    `hcl` is the edited text and `variables` the values to give it, each only if it changes.
    `reservation` has the fields to change in a reservation, and `what_if` changes to the cluster.
    """

    kind: Kind
    summary: str
    change: str
    outcome: str
    cost: str
    places: int
    line: int | None
    diff: list[DiffLine]
    variables: dict[str, str]
    reservation: dict[str, Any]
    what_if: list[dict[str, Any]]
    evicts: list[Affected]
    hcl: str | None = None
    not_known: list[str] = []  # why it might not work in the real cluster

    @property
    def edits_job(self) -> bool:
        return self.hcl is not None or bool(self.variables)

    @property
    def has_script(self) -> bool:
        """Whether `nomad` commands can make all of it."""
        only_opens = all(change["kind"] == "eligible" for change in self.what_if)
        return only_opens and (self.edits_job or self.kind == "eligible")

    @property
    def what_if_json(self) -> str:
        return json.dumps(self.what_if)


class Fixes(OutputValue, frozen=True):
    """The least change comes first. `complete` is false if the search ran out of time."""

    fixes: list[Fix]
    fits: bool = False  # so there is nothing to fix
    complete: bool = True
    note: str = ""
