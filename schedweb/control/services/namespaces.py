"""Declaring namespaces, and setting their quotas and weights."""

from collections.abc import Mapping

from msgspec.structs import replace

from schedweb.control.access import Ability, Actor
from schedweb.control.models import Cluster, Mirror
from schedweb.control.store.snapshots import snapshot_of
from schedweb.control.write.transaction import cluster_lock, cluster_write, refuse_mirror
from schedweb.domain.errors import Conflict, NotFound, Refused
from schedweb.domain.namespace import LEAST_WEIGHT, MOST_WEIGHT, NAMESPACE_NAME, Namespace
from schedweb.engine import Change

_OURS = {"quota", "weight"}  # Nomad has neither, so a mirror takes them


def namespace_apply(
    *, cluster: Cluster, user: Actor, name: str, fields: Mapping[str, object]
) -> Namespace:
    """Declare it, or change those of its fields. Its jobs run on, whatever it now forbids."""
    with cluster_write(cluster, user, Ability.CONFIGURE, allow_mirror=True) as write:
        if not fields or not _OURS.issuperset(fields):
            refuse_mirror(write.cluster)
        if write.cluster.is_mirror and name not in write.snapshot.all_namespaces:
            if Mirror.objects.filter(cluster=write.cluster, succeeded_at=None).exists():
                raise Refused("Nomad has not been read yet. Try again after the first refresh.")
            raise NotFound(f'Nomad has no namespace "{name}", or the token cannot read it.')
        if not NAMESPACE_NAME.fullmatch(name) and name not in write.snapshot.all_namespaces:
            raise Refused("A namespace's name has up to 128 letters, digits and dashes.")
        before = write.snapshot.namespaces.get(name)
        namespace = replace(before or Namespace(name), **fields)
        if not LEAST_WEIGHT <= namespace.weight <= MOST_WEIGHT:
            raise Refused(f"A weight is from {LEAST_WEIGHT} to {MOST_WEIGHT:,}.")
        if namespace != before:
            write.apply(Change.of(namespace))
            write.audit("namespace.apply", name, ", ".join(_told(namespace, f) for f in fields))
    return namespace


def namespace_create(
    *, cluster: Cluster, user: Actor, name: str, fields: Mapping[str, object]
) -> Namespace:
    """As `namespace_apply`, but it never changes one that is declared."""
    with cluster_lock(cluster) as locked:
        refuse_mirror(locked)
        if name in snapshot_of(locked).namespaces:
            raise Conflict(f'There is already a namespace named "{name}".')
        return namespace_apply(cluster=locked, user=user, name=name, fields=fields)


def _told(namespace: Namespace, field: str) -> str:
    if field == "quota":
        limits = (f"{name}={limit}" for name, limit in namespace.quota.limits.items())
        return f"quota {' '.join(limits) or 'none'}"
    return f"weight {namespace.weight:g}" if field == "weight" else field
