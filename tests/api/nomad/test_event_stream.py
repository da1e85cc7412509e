"""`/v1/event/stream`, read a line at a time."""

import json
import threading
from contextlib import ExitStack
from itertools import takewhile

import pytest

from schedweb.api.nomad import calls, events
from schedweb.control.models import Role, Token
from schedweb.control.services.nodes import nodes_import
from schedweb.control.services.tokens import token_revoke
from schedweb.control.services.volumes import volume_remove
from schedweb.domain.volume import VolumeKey
from schedweb.formats.inventory import read_inventory
from tests.api.calling import job_file
from tests.api.nomad.samples import NODE_IDS
from tests.storage import INVENTORY


class Stream:
    def __init__(self, response):
        assert response.status_code == 200, response.text
        self.lines = map(json.loads, response.streaming_content)
        assert next(self.lines) == {}

    def read(self):
        """The events up to the next heartbeat."""
        return [event for line in takewhile(bool, self.lines) for event in line["Events"]]

    def keys(self):
        return [(event["Type"], event["Key"]) for event in self.read()]


@pytest.fixture
def subscribe(api, monkeypatch):
    monkeypatch.setattr(events, "HEARTBEAT_SECONDS", 0.02)
    with ExitStack() as responses:

        def open_stream(query="", client=api):
            response = client.send("GET", f"event/stream?{query}")
            responses.callback(response.close)
            return Stream(response)

        yield open_stream


def test_a_new_job_is_followed_to_its_allocations(api, subscribe, work):
    stream = subscribe()
    assert stream.read() == []
    api.run(job_file(count=2))
    job, pending = stream.read()
    assert (job["Type"], job["Payload"]) == ("JobRegistered", {"Job": api.get("job/web")})
    assert pending["Payload"]["Evaluation"]["Status"] == "pending"

    work()

    found = stream.read()
    latest = {event["Key"]: event["Payload"][event["Topic"]] for event in found}
    assert latest[pending["Key"]]["Status"] == "complete"
    assert latest[api.get("job/web/deployment")["ID"]]["Status"] == "successful"
    assert [latest[a["ID"]]["ClientStatus"] for a in api.get("allocations")] == ["running"] * 2
    assert [event["Index"] for event in found] == sorted(event["Index"] for event in found)
    assert stream.read() == []


def test_an_old_blocked_evaluation_is_reported_when_it_ends(api, subscribe, work):
    api.run(job_file("huge", memory=99_000))
    work()
    (blocked,) = api.get("evaluations?status=blocked")
    stream = subscribe(f"topic=Evaluation:{blocked['ID']}")
    api.run(job_file())
    work()
    assert stream.read() == []

    api.delete("job/huge")
    work()

    assert [e["Payload"]["Evaluation"]["Status"] for e in stream.read()] == ["canceled"]


def test_stops_purges_and_drains_have_their_own_types(api, subscribe):
    api.run(job_file())
    stream, node = subscribe("topic=Job&topic=Node&topic=Service"), NODE_IDS["a"]
    api.delete("job/web")
    assert stream.keys() == [("JobDeregistered", "web")]
    api.delete("job/web?purge=true")
    assert [event["Payload"]["Deleted"] for event in stream.read()] == [True]
    api.put(f"node/{node}/eligibility", {"Eligibility": "ineligible"})
    assert stream.keys() == [("NodeRegistration", node)]
    api.put(f"node/{node}/purge")
    assert stream.keys() == [("NodeDeregistration", node)]


def test_volumes_are_registered_and_removed(api, subscribe, cluster):
    stream = subscribe("topic=CSIVolume:data[0]&topic=HostVolume:scratch")
    nodes_import(cluster=cluster, user=None, inventory=read_inventory((INVENTORY % 2).encode()))
    csi, host = stream.read()
    assert (csi["Type"], csi["Payload"]["Volume"]["PluginID"]) == ("CSIVolumeRegistered", "ebs")
    assert (host["Type"], host["Payload"]["Volume"]["Name"]) == ("HostVolumeRegistered", "scratch")

    volume_remove(cluster=cluster, user=None, key=VolumeKey("default", "data[0]"))

    assert stream.keys() == [("CSIVolumeDeregistered", "data[0]")]


def test_keys_and_namespaces_select_events(api, subscribe, work):
    queries = ("topic=Allocation:web", "topic=Job", "topic=Job&namespace=lab")
    of_web, default, lab = map(subscribe, queries)
    everywhere = subscribe("topic=Job:*&namespace=*")
    for text in (job_file(), job_file("db"), job_file("trial", job='namespace = "lab"')):
        api.run(text)
    work()

    assert [event["Payload"]["Allocation"]["JobID"] for event in of_web.read()] == ["web"]
    assert {event["Key"] for event in default.read()} == {"web", "db"}
    assert {event["Key"] for event in lab.read()} == {"trial"}
    assert {event["Key"] for event in everywhere.read()} == {"web", "db", "trial"}


def test_an_index_resumes_with_that_write(api, subscribe, monkeypatch):
    monkeypatch.setattr(events, "EVENTS_PER_LINE", 2)
    _, second, third = (api.run(job_file(name))["Index"] for name in "abc")

    assert [e["Index"] for e in subscribe(f"topic=Job&index={second}").read()] == [second, third]
    assert {e["Key"] for e in subscribe("topic=Node&index=1").read()} == set(NODE_IDS.values())


def test_sources_are_shown_only_while_the_role_allows(api, subscribe, nomad_of, admin, operator):
    stream, writer = subscribe(), nomad_of(admin)
    writer.run(job_file(image="secret:1"))
    assert "secret:1" in str(stream.read())

    operator.role = Role.VIEWER
    operator.save()
    writer.run(job_file(image="secret:2"))

    shown = str(stream.read())
    assert "JobRegistered" in shown
    assert "secret:" not in shown


def test_a_stream_ends_with_its_token(api, subscribe, nomad_of, admin):
    stream, writer = subscribe(), nomad_of(admin)
    token_revoke(user=None, token=Token.objects.exclude(user=admin).get())
    writer.run(job_file())

    assert list(stream.lines) == []
    assert api.send("GET", "event/stream").status_code == 403


@pytest.mark.parametrize("limit", ["_streaming", "_waiting"])
def test_streams_are_limited_in_number(api, monkeypatch, limit):
    monkeypatch.setattr(calls, limit, threading.BoundedSemaphore(1))
    unread = api.send("GET", "event/stream")

    refused = api.send("GET", "event/stream")
    assert (refused.status_code, refused["Retry-After"]) == (429, "5")

    unread.close()
    again = api.send("GET", "event/stream")
    again.close()
    assert again.status_code == 200


@pytest.mark.parametrize(
    ("method", "query", "status", "cause"),
    [
        ("GET", "topic=Jobs", 400, 'no topic "Jobs"'),
        ("GET", "index=soon", 400, "index must be a whole number"),
        ("GET", "region=nowhere", 404, 'no cluster named "nowhere"'),
        ("PUT", "", 405, "Invalid method"),
    ],
)
def test_a_bad_subscription_is_refused_at_once(api, method, query, status, cause):
    response = api.send(method, f"event/stream?{query}")

    assert response.status_code == status
    assert cause in response.text
