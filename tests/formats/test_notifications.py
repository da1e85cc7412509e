"""What Apprise is allowed, and what it hands to each service. No request leaves this process."""

import json
import socket
from types import SimpleNamespace

import pytest
import requests
from msgspec.structs import replace

from schedweb.formats.notifications import process
from schedweb.formats.notifications.values import ALLOWED, Message, Request

HOSTILE = "<!channel> <users/all> @everyone [x](http://x.example) *bold* `code` <b>"
LINK = "http://localhost/c/main/jobs/default/my_job-1/why/"
MESSAGE = Message("failure", "main: job web is short", [HOSTILE], LINK, "the-key")
TEAMS = "workflows://teams.example:443/abc123/signature123"
PAGERDUTY = "pagerduty://integrationkey@apikey"


@pytest.fixture(autouse=True)
def posted(monkeypatch):
    """Takes the place of the network."""
    bodies = []

    def send(self, request, **_):
        bodies.append(request.body.decode() if isinstance(request.body, bytes) else request.body)
        response = requests.Response()
        response.status_code, response._content = 200, b"ok"
        return response

    monkeypatch.setattr(requests.Session, "send", send)
    return bodies


@pytest.mark.parametrize(
    "url",
    [
        "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ",
        "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ?format=markdown&blocks=yes",
        "https://hooks.slack.com/services/T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ",
        TEAMS,
        f"discord://{'1' * 24}/{'t' * 64}",
        "mmost://chat.example/3ccdd113474722377935511fc85d3dd4",
        "gchat://workspace/key/token",
    ],
)
def test_a_chat_gets_no_mention_link_or_markup_from_a_name(url, posted):
    assert not process.answer(Request(url, MESSAGE)).failure
    sent = json.dumps(json.loads(posted[0]), ensure_ascii=False)
    for active in ("<!channel", "<users/", "@everyone", "http://x.example", "<b>"):
        assert active not in sent
    assert "*bold*" not in sent or '"mrkdwn": false' in sent
    assert "everyone" in sent
    assert LINK in sent or "format=" in url


def test_html_is_escaped(posted):
    process.answer(Request("json://hook.example?format=html", MESSAGE))
    assert "&lt;b&gt;" in json.loads(posted[0])["message"]


def test_a_pagers_incident_is_closed_by_the_end(posted):
    for tone in ("failure", "success"):
        process.answer(Request(PAGERDUTY, replace(MESSAGE, tone=tone)))
    sent = [(each["event_action"], each["dedup_key"]) for each in map(json.loads, posted)]
    assert sent == [("trigger", "the-key"), ("resolve", "the-key")]


def test_a_long_message_is_cut_to_what_the_service_takes_and_keeps_its_link(posted):
    process.answer(Request(PAGERDUTY, replace(MESSAGE, lines=["first", "x" * 5000, "last"])))
    summary = json.loads(posted[0])["payload"]["summary"]
    assert len(summary) <= 1024
    assert summary.endswith(f"xx…\n{LINK}")


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        *((f"{scheme}://", "does not send") for scheme in ("syslog", "dbus", "macosx", "gnome")),
        ("https://hook.example/s3cret", "A plain webhook is json://"),
        ("slack://s3cret", "cannot read this URL"),
        (f"{TEAMS}?TEMPLATE=/s3cret", "may not have the options"),
        ("mailto://s3cret:x@mail.example?pgpkey=/s3cret", "may not have the options"),
        ("json://hook.example/s3cret?redirect=yes", "may not have the options"),
        ("json://169.254.7.7/s3cret", "link-local"),
        ("json://[::ffff:a9fe:707]/s3cret", "link-local"),
        ("mailto://s3cret:x@mail.example?smtp=169.254.7.7", "link-local"),
    ],
)
def test_a_url_that_is_refused_is_not_repeated(url, reason):
    failure = process.answer(Request(url)).failure  # with no message, it is only read
    assert reason in failure
    assert "s3cret" not in failure


def test_each_connection_is_judged_by_the_address_that_it_really_uses():
    def judge(family, address):
        process.guard_connections("socket.connect", (SimpleNamespace(family=family), address))

    judge(socket.AF_INET, ("127.0.0.1", 80))
    for family, address in ((socket.AF_INET, ("169.254.7.7", 80)), (socket.AF_UNIX, "nowhere")):
        with pytest.raises(PermissionError):
            judge(family, address)


def test_optional_does_not_hide_a_failure(monkeypatch):
    def refuse(*_, **__):
        raise requests.ConnectionError("s3cret: [Errno 111] Connection refused")

    monkeypatch.setattr(requests.Session, "send", refuse)
    reply = process.answer(Request("json://hook.example?optional=yes", MESSAGE))
    assert reply.failure == "The connection was refused."


def test_every_allowed_service_is_one_that_apprise_has():
    assert not [scheme for scheme in ALLOWED if scheme not in process.NotificationManager()]
