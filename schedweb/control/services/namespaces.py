"""Declaring namespaces."""

from collections.abc import Mapping

from msgspec.structs import replace

from schedweb.control.access import Ability, Actor
from schedweb.control.models import Cluster
from schedweb.control.write.transaction import cluster_write
from schedweb.domain.errors import Refused
from schedweb.domain.namespace import NAMESPACE_NAME, Namespace
from schedweb.engine import Change


def namespace_apply(
    *, cluster: Cluster, user: Actor, name: str, fields: Mapping[str, object]
) -> Namespace:
    """Declare it, or change those of its fields. Its jobs run on, whatever it now forbids."""
    with cluster_write(cluster, user, Ability.CONFIGURE) as write:
        if not NAMESPACE_NAME.fullmatch(name) and name not in write.snapshot.all_namespaces:
            raise Refused("A namespace's name has up to 128 letters, digits and dashes.")
        before = write.snapshot.namespaces.get(name)
        namespace = replace(before or Namespace(name), **fields)
        if namespace != before:
            write.apply(Change.of(namespace))
            write.audit("namespace.apply", name, ", ".join(fields))
    return namespace
