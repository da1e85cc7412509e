"""Working off the outbox. Each channel has a thread of its own, so a dead one delays no other.

A message is marked as sent only after it was, so a worker that dies in between sends it twice.
"""

import logging
import threading

from django.db import connection, transaction
from django.db.models import Exists, OuterRef, Q

from schedweb.control import clock
from schedweb.control.encryption import decrypt
from schedweb.control.models import Channel, Delivery
from schedweb.control.outages import outage_tolerated
from schedweb.control.services.alerts import messages
from schedweb.control.store.lease import Lease
from schedweb.formats.notifications import client
from schedweb.formats.notifications.values import Reply

MOST_SENDERS = 8  # in one process
FIRST_PAUSE, LONGEST_PAUSE = 5, 300
GIVE_UP_SECONDS = 24 * 3600
MOST_REJECTIONS = 3

log = logging.getLogger(__name__)
_senders: list[threading.Thread] = []


def deliveries_send() -> None:
    """Start a sender for each channel that has a message due. This never waits for a service."""
    _senders[:] = senders()
    now, pending = clock.now(), Delivery.objects.filter(channel=OuterRef("pk"), status="pending")
    is_due = (Q(retry_at__lte=now) & Exists(pending)) | Exists(pending.filter(is_test=True))
    # Those that work come first, and then those that have waited longest.
    due = Channel.objects.filter(is_due, lease_until__lte=now).order_by("retry_at", "pk")
    for pk in list(due.values_list("pk", flat=True)[: MOST_SENDERS - len(_senders)]):
        if lease := Lease.take(Channel, pk, hung_after=2 * client.MAX_SECONDS):
            sender = threading.Thread(target=_send_all, args=[lease], name="sender", daemon=True)
            sender.start()
            _senders.append(sender)


def senders() -> list[threading.Thread]:
    """Those at work in this process, to be joined before it ends."""
    return [each for each in _senders if each.is_alive()]


def _send_all(lease: Lease[Channel]) -> None:
    try:
        with outage_tolerated(), lease.held():
            while _send_next(lease):
                lease.note_progress()
    except Exception:
        log.exception("Sending alerts failed. It is tried again shortly.")
    finally:
        connection.close()


def _send_next(lease: Lease[Channel]) -> bool:
    """Messages go in order, so that no end overtakes its start. Only a test goes ahead."""
    channel = lease.row.select_related("cluster").first()
    if channel is None:
        return False
    pending = Delivery.objects.filter(channel=channel, status="pending")
    delivery = pending.order_by("-is_test", "pk").first()
    if delivery is None or (channel.retry_at > clock.now() and not delivery.is_test):
        return False
    if url := decrypt(channel.sealed_url):
        reply = client.send(url, messages.as_sent(delivery, clock.now()))
    else:
        reply = Reply(failure="The URL was stored under another secret key. Enter it again.")
    if reply.failure:
        about = {"cluster": channel.cluster.name}
        log.warning("A message to %r was not sent. %s", channel.name, reply.failure, extra=about)
    _record(lease, channel, delivery, reply)
    return True


def _record(lease: Lease[Channel], channel: Channel, delivery: Delivery, reply: Reply) -> None:
    now, attempts = clock.now(), delivery.attempts + 1
    status, state = "sent", {"delivered_at": now, "retry_at": 0}
    if reply.failure:
        is_refused = reply.is_rejected and attempts >= MOST_REJECTIONS
        is_too_old = now - delivery.created_at > GIVE_UP_SECONDS and attempts > 1
        status, state = "failed", {}
        if not (delivery.is_test or is_refused or is_too_old):
            pause = min(FIRST_PAUSE * 2 ** min(attempts - 1, 10), LONGEST_PAUSE)
            status, state = "pending", {"retry_at": now + pause}
    with transaction.atomic():
        # A new URL deserves a try at once, whatever became of the old one.
        lease.row.filter(sealed_url=channel.sealed_url).update(failure=reply.failure, **state)
        Delivery.objects.filter(pk=delivery.pk, status="pending").update(
            status=status, attempts=attempts, failure=reply.failure, tried_at=now
        )
