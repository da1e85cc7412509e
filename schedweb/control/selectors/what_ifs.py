"""Stored what-ifs, and how much of each a user may see."""

import zlib
from collections.abc import Iterable
from itertools import islice

import msgspec
from django.db.models import QuerySet

from schedweb.advice.what_if.changes import Step, SubmitJob
from schedweb.advice.what_if.outcome import WhatIfOutcome
from schedweb.control import access
from schedweb.control.models import Cluster, User, WhatIf
from schedweb.control.store.history import storable
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.errors import NotFound
from schedweb.domain.job import is_alias

MOST_SUGGESTIONS = 2000

_COLUMNS = {
    "nodes": "${node.unique.name}",
    "racks": "${meta.rack}",
    "datacenters": "${node.datacenter}",
    "pools": "${node.pool}",
    "classes": "${node.class}",
}


def scope_key(cluster: Cluster) -> str:
    scope = cluster.scope
    return f"{' '.join(scope.granted)}/{' '.join(scope.within)}" if scope else ""


def _readable(cluster: Cluster) -> QuerySet[WhatIf]:
    """An answer names all that its asker could see, so a reader with a scope needs the same one."""
    rows = WhatIf.objects.filter(cluster=cluster)
    return rows.filter(scope=scope_key(cluster)) if cluster.scope else rows


def what_if_get(cluster: Cluster, what_if_id: str) -> WhatIf:
    if row := _readable(cluster).filter(what_if_id=storable(what_if_id)).first():
        row.cluster = cluster
        return row
    raise NotFound(f'There is no what-if "{what_if_id}". Only each user\'s latest are kept.')


def what_ifs_of(cluster: Cluster) -> QuerySet[WhatIf]:
    """Newest first. For a past moment, those that were asked of it."""
    rows = _readable(cluster).select_related("user").order_by("-pk")
    if cluster.past:
        rows = rows.filter(at=cluster.past.at)
    return rows.defer("packed_steps", "packed_outcome")


def what_if_outcome(row: WhatIf) -> WhatIfOutcome:
    return msgspec.json.decode(zlib.decompress(row.packed_outcome), type=WhatIfOutcome)


def what_if_steps(row: WhatIf) -> list[Step]:
    """Show them only to a user for whom `what_if_is_open`."""
    return msgspec.json.decode(zlib.decompress(row.packed_steps), type=list[Step])


def what_if_is_open(user: User, row: WhatIf) -> bool:
    """Whether the user may see its changes, which can hold the text of a job."""
    if access.can_throughout(user, access.Ability.READ_SOURCES, row.cluster) or (
        row.user_id == user.pk and not row.borrowed
    ):
        return True
    return not any(isinstance(step, SubmitJob) for step in what_if_steps(row))


def what_if_suggestions(cluster: Cluster) -> dict[str, list[str]]:
    """The names that a form can complete, by the `suggest` of its fields."""
    snapshot = snapshot_of(cluster)
    known: dict[str, Iterable[str | None]] = {
        **{name: snapshot.nodes.column(target).values for name, target in _COLUMNS.items()},
        "jobs": {key.id for key, job in snapshot.jobs.items() if not job.stopped},
        "namespaces": {key.namespace for key in snapshot.jobs},
        "reservations": (
            name
            for name, each in snapshot.reservations.items()
            if not (each.gang or is_alias(name))
        ),
    }
    return {
        k: sorted(islice(filter(None, values), MOST_SUGGESTIONS)) for k, values in known.items()
    }


def node_selection(cluster: Cluster, node_id: str) -> tuple[str]:
    """One node as a change's `nodes`: its name, or its id if the name is shared."""
    snapshot = snapshot_of(cluster)
    return (snapshot.nodes.label(snapshot.node(node_id)),)
