"""Mirrors: pointing one at a Nomad cluster. `mirror_refresh` does the reading."""

import os
from dataclasses import asdict, fields, replace
from functools import partial

import msgspec
from django.db import transaction

from schedweb.control import access, dispatch
from schedweb.control.access import Ability, Actor
from schedweb.control.encryption import decrypt, encrypt
from schedweb.control.models import Cluster, Mirror
from schedweb.control.services.clusters import cluster_create
from schedweb.control.store import history
from schedweb.control.store.save import as_json
from schedweb.control.write.transaction import cluster_lock
from schedweb.domain.errors import NotFound, Refused
from schedweb.formats.nomad.connection import Connection, NomadError
from schedweb.formats.nomad.live import Cursor

DEFAULT_INTERVAL = 30
MIN_INTERVAL, MAX_INTERVAL = 5, 24 * 3600
CAVEAT = (
    "What fits is exact, except for NUMA and Enterprise quotas. Nomad scores only a sample of "
    "the nodes, so it may choose other nodes and other victims."
)
_STORED = [field.name for field in fields(Connection) if field.name not in ("token", "http_auth")]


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
    keep_http_auth: bool = False,
) -> Mirror:
    """Set where the mirror reads from, and have it read afresh.

    A secret is kept only for the same address, so that nobody can have it sent to themselves.
    """
    access.require(user, Ability.ADMINISTER, cluster)
    if not MIN_INTERVAL <= interval <= MAX_INTERVAL:
        raise Refused(f"The interval must be from {MIN_INTERVAL} to {MAX_INTERVAL:,} seconds.")
    if not cluster.is_mirror:
        raise Refused(f'"{cluster.name}" is not a mirror. Add the mirror under another name.')
    connection.tls()  # a certificate that cannot be read is refused now, not at every refresh
    with cluster_lock(cluster):
        mirror = Mirror.objects.filter(cluster=cluster).first() or Mirror(cluster=cluster)
        is_same_address = mirror.address == connection.address
        if connection.socket_path and not (is_same_address or user is None):
            _require_server_address(connection)
        if not (keep_token and is_same_address):
            mirror.sealed_token = encrypt(connection.token)
        if not (keep_http_auth and is_same_address):
            mirror.sealed_http_auth = encrypt(connection.http_auth)
        mirror.cursor = as_json(fresh_cursor(mirror, connection))
        for name in _STORED:
            setattr(mirror, name, getattr(connection, name))
        mirror.interval, mirror.due_at, mirror.is_streaming = interval, 0, False
        mirror.lease_holder, mirror.lease_until, mirror.progress = "", 0, ""
        mirror.save()
        history.audit(user, "mirror.configure", cluster.name, connection.address, cluster.name)
        transaction.on_commit(partial(dispatch.send, dispatch.MIRROR_TASK))
    return mirror


def _require_server_address(connection: Connection) -> None:
    """A local socket, such as Docker's, often trusts whoever can reach it."""
    if os.environ.get("NOMAD_ADDR", "").strip() != connection.address:
        raise Refused(
            "A unix socket can be mirrored only with `schedweb import nomad`, "
            "or if it is the NOMAD_ADDR of schedweb's server."
        )


def fresh_cursor(mirror: Mirror | None, connection: Connection) -> Cursor:
    """A cursor that reads everything. Of the same Nomad, it still refuses an older stale read."""
    if mirror and (mirror.address, mirror.region) == (connection.address, connection.region):
        return Cursor(highest=stored_cursor(mirror).highest)
    return Cursor()


def stored_cursor(mirror: Mirror) -> Cursor:
    """Read by a query: loading the deferred field would reload the instance's other fields too."""
    stored = Mirror.objects.filter(pk=mirror.pk).values_list("cursor", flat=True).first()
    return msgspec.json.decode(stored or "{}", type=Cursor)


def mirror_request_refresh(*, cluster: Cluster, user: Actor) -> Mirror:
    access.require(user, Ability.OPERATE, cluster)
    Mirror.objects.filter(cluster=cluster).update(due_at=0)
    transaction.on_commit(partial(dispatch.send, dispatch.MIRROR_TASK))
    return mirror_get(cluster)


def stored_connection(mirror: Mirror) -> Connection:
    token, http_auth = decrypt(mirror.sealed_token), decrypt(mirror.sealed_http_auth)
    if token is None or http_auth is None:
        secret = "token" if token is None else "password"
        raise NomadError(f"The {secret} was stored under another secret key. Enter it again.")
    settings = {name: getattr(mirror, name) for name in _STORED}
    return Connection(token=token, http_auth=http_auth, **settings)


def with_server_environment(connection: Connection) -> Connection:
    """Fill what is blank from this process's NOMAD_* variables, if they are for that address."""
    try:
        ambient = Connection.from_environment(os.environ)
    except NomadError:
        return connection
    if ambient.address != connection.address:
        return connection
    return replace(ambient, **{name: value for name, value in asdict(connection).items() if value})
