"""The tables of a what-if's answer."""

from operator import attrgetter

from schedweb.advice.what_if.entries import Affected
from schedweb.advice.what_if.totals import GroupShift, NodeShift
from schedweb.control.models import WhatIf
from schedweb.web.tables import Column, Table

FATES = ("stranded", "evicted", "moved", "restarted", "placed", "stopped")

ALLOCATIONS = Table[Affected](
    "allocations",
    "advice/what_if/allocation_row.html",
    [
        Column("Allocation", "allocation"),
        Column("Before", style="wide-only"),
        Column("After", style="wide-only"),
        Column("What happens"),
    ],
    csv={
        name: attrgetter(name)
        for name in ("allocation", "namespace", "cause", "node", "to", "explanation")
    },
    size=25,
)
GROUPS = Table[GroupShift](
    "groups",
    "advice/what_if/group_row.html",
    [Column("Group", "job"), Column("Running", style="num"), Column("Stranded", "stranded", "num")],
    csv={
        name: attrgetter(name)
        for name in ("job", "namespace", "group", "before", "after", "stranded")
    },
    sort="-stranded",
    size=10,
    prefix="groups-",
)
NODES = Table[NodeShift](
    "nodes",
    "advice/what_if/node_row.html",
    [
        Column("Node", "node"),
        Column("State"),
        Column("Allocations", style="num"),
        Column("CPU", style="num wide-only"),
        Column("Memory", style="num wide-only"),
    ],
    csv={
        "node": attrgetter("node"),
        "state": attrgetter("after.state"),
        "allocations before": lambda row: row.before and row.before.allocations,
        "allocations after": attrgetter("after.allocations"),
        "cpu before (MHz)": lambda row: row.before and row.before.cpu_used,
        "cpu after (MHz)": attrgetter("after.cpu_used"),
        "memory before (MB)": lambda row: row.before and row.before.memory_used,
        "memory after (MB)": attrgetter("after.memory_used"),
    },
    size=10,
    prefix="nodes-",
)
ASKED = Table[WhatIf](
    "what-ifs",
    "advice/what_if/asked_row.html",
    [Column("Changes"), Column("Outcome"), Column("Asked", "asked_at", "num")],
    sort="-asked_at",
    size=10,
)
