"""Setting up channels. A URL can be given here, and is never given back."""

import secrets
from collections.abc import Sequence
from functools import partial

from django.db import transaction

from schedweb.control import access, clock, dispatch
from schedweb.control.access import Ability, Actor
from schedweb.control.encryption import encrypt
from schedweb.control.models import Channel, Cluster, Delivery
from schedweb.control.models.alerts import DEFAULT_AFTER
from schedweb.control.selectors.alerts import channel_get, delivery_get
from schedweb.control.services.alerts import messages
from schedweb.control.services.alerts.revisions import changing_alerts
from schedweb.control.store import history
from schedweb.domain.errors import Conflict, Refused
from schedweb.domain.names import check_addressable
from schedweb.explain.words import duration, listing
from schedweb.formats.notifications.client import service_of

MAX_CHANNELS = 50
MAX_NAME_LENGTH = 63
MAX_NAMESPACES = 100
MAX_AFTER = 7 * 24 * 3600


def channel_create(
    *,
    cluster: Cluster,
    user: Actor,
    name: str,
    url: str,
    after: float = DEFAULT_AFTER,
    namespaces: Sequence[str] = (),
    site_url: str = "",
) -> Channel:
    """It is told of the trouble that there is already, too."""
    access.require(user, Ability.ADMINISTER, cluster)
    name = name.strip()
    if not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()) or "/" in name:
        raise Refused(f"A channel's name has 1 to {MAX_NAME_LENGTH} characters, and no slash.")
    check_addressable("A channel's name", name)
    channel = Channel(cluster=cluster, name=name, site_url=site_url, created_at=clock.now())
    _set(channel, url, after, namespaces)
    with changing_alerts(cluster):
        others = Channel.objects.filter(cluster=cluster)
        if others.filter(name=name).exists():
            raise Conflict(f'There is already a channel named "{name}".')
        if others.count() >= MAX_CHANNELS:
            raise Refused(f"A cluster may have {MAX_CHANNELS} channels at most.")
        channel.save()
        history.audit(user, "channel.create", name, _described(channel), cluster.name)
    return channel


def channel_update(
    *,
    cluster: Cluster,
    user: Actor,
    name: str,
    url: str | None = None,
    after: float | None = None,
    namespaces: Sequence[str] | None = None,
) -> Channel:
    """Change what is given. Messages that wait are tried at a new URL at once."""
    access.require(user, Ability.ADMINISTER, cluster)
    channel = channel_get(cluster, name)
    changed = _set(channel, url, after, namespaces)
    with changing_alerts(cluster):
        Channel.objects.filter(pk=channel.pk).update(**{f: getattr(channel, f) for f in changed})
        detail = _described(channel) + ("" if url is None else ", with a new URL")
        history.audit(user, "channel.update", name, detail, cluster.name)
    return channel_get(cluster, name)


def channel_delete(*, cluster: Cluster, user: Actor, name: str) -> None:
    """With its outbox."""
    access.require(user, Ability.ADMINISTER, cluster)
    with changing_alerts(cluster):
        channel_get(cluster, name).delete()
        history.audit(user, "channel.delete", name, "", cluster.name)


def channel_test(*, cluster: Cluster, user: Actor, name: str) -> Delivery:
    """Queue a message that is tried once, by the worker that would send an alert."""
    access.require(user, Ability.ADMINISTER, cluster)
    with changing_alerts(cluster):
        channel = channel_get(cluster, name)
        delivery = channel.delivery_set.filter(is_test=True, status="pending").first()
        if delivery is None:
            message = messages.trial(channel, secrets.token_hex(8))
            delivery = Delivery.of(channel, message, clock.now())
            delivery.save()
        history.audit(user, "channel.test", name, "", cluster.name)
        transaction.on_commit(partial(dispatch.send, dispatch.DELIVERY_TASK))
    return delivery


def delivery_retry(*, cluster: Cluster, user: Actor, id: int) -> Delivery:
    """Try a message now, whether it waits for its next try or was given up."""
    access.require(user, Ability.ADMINISTER, cluster)
    with changing_alerts(cluster):
        delivery = delivery_get(cluster, id)
        if not Delivery.objects.filter(pk=id).exclude(status="sent").update(status="pending"):
            raise Conflict("This message has been sent.")
        Channel.objects.filter(pk=delivery.channel_id).update(retry_at=0)
        history.audit(user, "delivery.retry", delivery.channel.name, delivery.title, cluster.name)
        transaction.on_commit(partial(dispatch.send, dispatch.DELIVERY_TASK))
    return delivery_get(cluster, id)


def _set(
    channel: Channel, url: str | None, after: float | None, namespaces: Sequence[str] | None
) -> list[str]:
    """Check and set what is given, and return the names of the fields."""
    changed = []
    if after is not None:
        if not 0 <= after <= MAX_AFTER:
            raise Refused(f"after may be {duration(MAX_AFTER)} at most.")
        channel.after = after
        changed.append("after")
    if namespaces is not None:
        if len(namespaces) > MAX_NAMESPACES or not all(map(_is_namespace, namespaces)):
            raise Refused(
                f"Name up to {MAX_NAMESPACES} namespaces, with no wildcard, or none for all."
            )
        channel.namespaces = sorted(set(namespaces))
        changed.append("namespaces")
    if url is not None:
        channel.service, channel.sealed_url = service_of(url.strip()), encrypt(url.strip())
        channel.failure, channel.retry_at, channel.delivered_at = "", 0, None
        changed += ["service", "sealed_url", "failure", "retry_at", "delivered_at"]
    return changed


def _is_namespace(name: str) -> bool:
    return 0 < len(name) <= 128 and name.isprintable() and not set(name) & set("*, ")


def _described(channel: Channel) -> str:
    whose = listing(channel.namespaces) or "all namespaces"
    return f"{channel.service}, for {whose}, after {duration(channel.after)}"
