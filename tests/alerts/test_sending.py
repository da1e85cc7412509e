"""The outbox, and Apprise's process, against a real webhook and a real mail server."""

import logging
import subprocess
import sys

import msgspec
import pytest

from schedweb.control.models import AuditEntry, Channel, Delivery
from schedweb.control.services.alerts import channels, delivery
from schedweb.control.services.jobs import job_stop
from schedweb.formats.notifications import client
from schedweb.formats.notifications.values import Message, Reply, Request
from tests.alerting import Webhook, mail_server, stored_channel
from tests.builders import group, job, key
from tests.support import eventually


def send_all():
    delivery.deliveries_send()
    for sender in delivery.senders():
        sender.join()


@pytest.fixture
def replies(monkeypatch):
    """Stands in for Apprise: each URL gets the reply set for it, and `sent` has what it took."""

    class Replies(dict):
        sent = []

        def send(self, url, message):
            reply = self.get(url, Reply())
            self.sent += [] if reply.failure else [message.title]
            return reply

    monkeypatch.setattr(client, "send", (made := Replies()).send)
    return made


def start_and_end(night):
    night.overload()
    night.passes(60)
    night.call(job_stop, key=key("web"))
    night.passes(60)


@pytest.mark.process
def test_an_alert_reaches_a_webhook_and_a_mailbox_while_another_channel_hangs(night, caplog):
    caplog.set_level(logging.DEBUG, "schedweb")
    night.channel.delete()
    name = "<b>web</b> *x*\r\nBcc: other@example.com"
    with Webhook() as hanging, Webhook() as hook, mail_server() as mailbox:
        hanging.may_answer.clear()
        stored_channel(night.row, "hanging", hanging.url, after=0)
        stored_channel(night.row, "mail", mailbox.url, after=0)
        night.channel = night.call(
            channels.channel_create, name="hook", url=hook.url, after=0, site_url="http://localhost"
        )
        night.run(job(name, group(memory=9000)))
        night.passes(30)
        delivery.deliveries_send()
        eventually(lambda: Delivery.objects.filter(status="sent").count() == 2)
        hanging.status, hanging.location = 307, hook.url.replace("json", "http")
        hanging.may_answer.set()
        send_all()

    (posted,), (mail,) = hook.accepted, mailbox
    assert posted["type"] == "failure"
    assert posted["message"].startswith("<b>web</b> *x*  Bcc: other@example.com has 0 of 1 alloc")
    assert posted["message"].splitlines()[-1].startswith("http://localhost/c/main/jobs/default/")
    title = "main: job ?b?web?/b? ?x???Bcc? other?example.com is short"
    assert mail["Subject"] == posted["title"] == title
    assert (mail["Bcc"], mail.get_content_type()) == (None, "text/plain")
    assert mail.get_content().splitlines() == posted["message"].splitlines()

    failure = "It answered with HTTP status 307. Redirects are not followed."
    assert Delivery.objects.get(status="pending").failure == failure
    stored = [list(model.objects.values()) for model in (AuditEntry, Channel, Delivery)]
    assert failure in caplog.text
    assert "s3cret" not in f"{stored} {caplog.text}"


@pytest.mark.process
def test_a_name_that_leads_to_a_refused_address_gets_no_request():
    """Loopback stands in for such an address."""
    script = """if True:
        import ipaddress, runpy
        from schedweb.formats import addresses
        addresses._METADATA_SERVICES = set(map(ipaddress.ip_address, ["127.0.0.1", "::1"]))
        runpy.run_module("schedweb.formats.notifications.process", run_name="__main__")
    """
    with Webhook() as hook:
        url = hook.url.replace("127.0.0.1", "localhost")
        request = msgspec.json.encode(Request(url, Message("info", "title", [], "link", "key")))
        answer = subprocess.check_output([sys.executable, "-c", script], input=request, env={})
    assert b"link-local or cloud metadata address" in answer
    assert hook.accepted == []


def test_messages_wait_in_order_for_a_channel_that_is_down(night, replies, clock):
    night.channel = stored_channel(night.row, "down", "down", after=60)
    Channel.objects.filter(name="on-call").delete()
    replies["down"] = Reply(failure="The connection was refused.")
    start_and_end(night)
    for seconds in (0, 4, 1, 9, 1):
        clock.advance(seconds)
        send_all()
    assert [row.attempts for row in Delivery.objects.order_by("pk")] == [3, 0]
    replies.clear()
    clock.advance(20)
    send_all()
    assert replies.sent == ["main: job web is short", "Resolved in main: job web is short"]
    assert Channel.objects.get().failure == ""


def test_a_message_is_given_up_after_a_day_and_can_be_sent_again(night, replies, clock, settings):
    key_before, settings.SECRET_KEY = settings.SECRET_KEY, "another key"
    night.overload()
    night.passes(60)
    for _ in range(3):
        send_all()
        clock.advance(13 * 3600)
    failed = Delivery.objects.get(status="failed", attempts=3)
    assert failed.failure == "The URL was stored under another secret key. Enter it again."
    settings.SECRET_KEY = key_before
    night.call(channels.delivery_retry, id=failed.pk)
    send_all()
    assert replies.sent == ["main: job web is short"]


def test_a_message_that_is_rejected_makes_way_for_the_next(night, replies, clock):
    night.channel = stored_channel(night.row, "strict", "strict", after=60)
    replies["strict"] = Reply(failure="It answered with HTTP status 400.", is_rejected=True)
    start_and_end(night)
    for _ in range(3):
        send_all()
        clock.advance(60)
    rows = night.channel.delivery_set.order_by("pk")
    assert [(row.status, row.attempts) for row in rows] == [("failed", 3), ("pending", 1)]


def test_a_dead_workers_channel_is_taken_over_once_its_lease_runs_out(night, replies, clock):
    night.call(channels.channel_test, name="on-call")
    Channel.objects.update(lease_holder="gone", lease_until=clock.now + 10)
    send_all()
    assert replies.sent == []
    clock.advance(10)
    send_all()
    assert replies.sent == ["main: a test from schedweb"]
