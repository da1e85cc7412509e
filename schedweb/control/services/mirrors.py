"""Mirrors: pointing one at a Nomad cluster. `mirror_refresh` does the reading."""

import os
from dataclasses import asdict, fields, replace
from functools import partial

from django.db import transaction

from schedweb.control import access, dispatch
from schedweb.control.access import Ability, Actor
from schedweb.control.encryption import decrypt, encrypt
from schedweb.control.models import Cluster, Mirror
from schedweb.control.services.clusters import cluster_create
from schedweb.control.store import history
from schedweb.control.write.transaction import cluster_lock
from schedweb.domain.errors import NotFound, Refused
from schedweb.formats.nomad.connection import Connection, NomadError

DEFAULT_INTERVAL = 30
MIN_INTERVAL, MAX_INTERVAL = 5, 24 * 3600
CAVEAT = (
    "What fits is exact, except for CSI volumes, NUMA and quotas. Nomad scores only a sample of "
    "the nodes, so it may choose other nodes and other victims."
)
_STORED = [field.name for field in fields(Connection) if field.name != "token"]


def mirror_get(cluster: Cluster) -> Mirror:
    mirror = Mirror.objects.filter(cluster=cluster).first()
    if mirror is None:
        lack = "has no address yet" if cluster.is_mirror else "is not a mirror"
        raise NotFound(f'"{cluster.name}" {lack}.')
    return mirror


def mirror_create(
    *, user: Actor, name: str, connection: Connection, interval: int = DEFAULT_INTERVAL
) -> Mirror:
    """Add a cluster that mirrors `connection`. It is empty until a worker has read it."""
    with transaction.atomic():
        cluster = cluster_create(user=user, name=name, settings={"mode": "mirror"})
        return mirror_configure(
            cluster=cluster, user=user, connection=connection, interval=interval
        )


def mirror_configure(
    *,
    cluster: Cluster,
    user: Actor,
    connection: Connection,
    interval: int = DEFAULT_INTERVAL,
    keep_token: bool = False,
) -> Mirror:
    """Set where the mirror reads from, and have it read afresh.

    A token is kept only for the same address, so that nobody can have it sent to themselves.
    """
    access.require(user, Ability.ADMINISTER, cluster)
    if not MIN_INTERVAL <= interval <= MAX_INTERVAL:
        raise Refused(f"The interval must be from {MIN_INTERVAL} to {MAX_INTERVAL:,} seconds.")
    if not cluster.is_mirror:
        raise Refused(f'"{cluster.name}" is not a mirror. Add the mirror under another name.')
    connection.tls()  # a certificate that cannot be read is refused now, not at every refresh
    with cluster_lock(cluster):
        mirror = Mirror.objects.filter(cluster=cluster).first() or Mirror(cluster=cluster)
        if not (keep_token and mirror.address == connection.address):
            mirror.sealed_token = encrypt(connection.token)
        for name in _STORED:
            setattr(mirror, name, getattr(connection, name))
        mirror.interval, mirror.cursor, mirror.due_at = interval, "{}", 0
        mirror.lease_holder, mirror.lease_until, mirror.progress = "", 0, ""
        mirror.save()
        history.audit(user, "mirror.configure", cluster.name, connection.address, cluster.name)
        transaction.on_commit(partial(dispatch.send, dispatch.MIRROR_TASK))
    return mirror


def mirror_request_refresh(*, cluster: Cluster, user: Actor) -> Mirror:
    access.require(user, Ability.OPERATE, cluster)
    Mirror.objects.filter(cluster=cluster).update(due_at=0)
    transaction.on_commit(partial(dispatch.send, dispatch.MIRROR_TASK))
    return mirror_get(cluster)


def stored_connection(mirror: Mirror) -> Connection:
    token = decrypt(mirror.sealed_token)
    if token is None:
        raise NomadError("The token was stored under another secret key. Enter it again.")
    return Connection(token=token, **{name: getattr(mirror, name) for name in _STORED})


def with_server_environment(connection: Connection) -> Connection:
    """Fill what is blank from this process's NOMAD_* variables, if they are for that address."""
    try:
        ambient = Connection.from_environment(os.environ)
    except NomadError:
        return connection
    if ambient.address != connection.address:
        return connection
    return replace(ambient, **{name: value for name, value in asdict(connection).items() if value})
