"""The cluster as a whole: its scheduler's settings, regions and search."""

from typing import Any

import msgspec
from django.db.models import QuerySet
from msgspec.structs import asdict

from schedweb.api.nomad import evaluations, nodes, volumes
from schedweb.api.nomad.calls import Call
from schedweb.api.nomad.pages import in_namespace, with_prefix
from schedweb.control import access, models
from schedweb.control.services.clusters import cluster_update
from schedweb.control.store.history import storable
from schedweb.domain.errors import Conflict, Refused
from schedweb.formats.nomad.scheduler import read_scheduler_config, scheduler_config
from schedweb.formats.nomad.wire import Document, Wire

_MOST_MATCHES = 20
_NOMAD_SETTINGS = ("strategy", "preempt", "oversubscribe_memory")


class _Search(Wire):
    Prefix: str = ""
    Context: str = "all"


def scheduler(call: Call) -> Document:
    cluster = call.cluster
    stamps = {"CreateIndex": 1, "ModifyIndex": cluster.policy_index}
    return {"SchedulerConfig": scheduler_config(cluster.policy) | stamps, "Index": cluster.index}


def set_scheduler(call: Call) -> Document:
    """An outdated `cas` is no error: the answer says that nothing was updated."""
    if not (sent := call.document()):
        raise Refused("The body needs the settings: any that it leaves out is switched off.")
    policy = asdict(read_scheduler_config(msgspec.json.encode(sent), call.cluster.policy))
    try:
        cluster = cluster_update(
            cluster=call.cluster,
            user=call.user,
            settings={name: policy[name] for name in _NOMAD_SETTINGS},
            expected_policy_index=call.number("cas"),
        )
    except Conflict:
        return {"Updated": False, "Index": call.index}
    return {"Updated": True, "Index": cluster.index}


def regions(call: Call) -> list[str]:
    return list(access.visible_clusters(call.user).values_list("name", flat=True))


def leader(call: Call) -> str:
    return call.request.get_host()


def peers(call: Call) -> list[str]:
    return [leader(call)]


def search(call: Call) -> Document:
    """Ids by their beginning, for `nomad status` and for completion in the shell."""
    sent = call.body(_Search)
    contexts: dict[str, tuple[QuerySet[Any], str]] = {
        "jobs": (in_namespace(call, models.Job), "job_id"),
        "allocs": (in_namespace(call, models.Allocation), "allocation_id"),
        "deployment": (in_namespace(call, models.Deployment), "deployment_id"),
        "evals": (evaluations.rows_of(call), "evaluation_id"),
        "nodes": (
            models.Node.objects.none() if call.cluster.scope else nodes.rows_of(call),
            "node_id",
        ),
        "volumes": (volumes.rows_of(call, "csi"), "volume_id"),
        "host_volumes": (volumes.rows_of(call, "host"), "volume_id"),
    }
    if sent.Context not in ("all", *contexts):
        raise Refused(f"The Context must be one of: all, {', '.join(contexts)}.")
    found = {
        context: _ids(with_prefix(rows, field, storable(sent.Prefix)), field)
        for context, (rows, field) in contexts.items()
        if sent.Context in ("all", context)
    }
    return {
        "Matches": {context: ids[:_MOST_MATCHES] or None for context, ids in found.items()},
        "Truncations": {context: len(ids) > _MOST_MATCHES for context, ids in found.items()},
    }


def _ids(rows: QuerySet[Any], field: str) -> list[str]:
    return list(rows.order_by(field).values_list(field, flat=True)[: _MOST_MATCHES + 1])
