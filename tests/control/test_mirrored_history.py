"""A mirror takes a real Nomad's word for what happened: events, replacements, scores and tasks."""

import os
import signal
import time
from datetime import datetime

import pytest
from msgspec.structs import replace

from schedweb.control.models import Allocation, Event, Mirror
from schedweb.control.selectors.causes import causes
from schedweb.control.selectors.drift import source_drift
from schedweb.control.selectors.job_health import job_health_of
from schedweb.control.services import allocation_reports
from schedweb.control.services.mirror_refresh import mirror_import
from schedweb.control.services.mirrors import stored_cursor
from schedweb.control.store.save import as_json
from schedweb.control.store.snapshots import snapshot_of
from schedweb.control.write.transaction import cluster_write
from schedweb.engine import Change
from schedweb.formats.inventory import read_inventory
from schedweb.formats.nomad.connection import Connection
from tests.builders import key
from tests.mirroring import job_text, refresh_mirrors
from tests.nomad_server import nomad_server
from tests.support import eventually

A, B, C = read_inventory(b"name,cpu,memory\na,4000,4096\nb,4000,4096\nc,4000,4096").nodes
API = "/api/v1/clusters/prod"


@pytest.fixture
def nomad(db, monkeypatch):
    monkeypatch.setattr(allocation_reports, "_unreachable_until", {})
    with nomad_server() as server:
        server.register(A, B)
        preemption = {"PreemptionConfig": {"ServiceSchedulerEnabled": True}}
        server.call("PUT", "operator/scheduler/configuration", preemption)
        yield server


def service(name, count, memory, priority=50, group=""):
    text = job_text(name, count, memory).replace("namespace", f"priority = {priority}\nnamespace")
    return text.replace("count", f"update {{ max_parallel = 0 }}\n{group}\ncount")


def imported(nomad):
    return mirror_import(name="prod", connection=Connection(nomad.address), interval=30).cluster


def allocations(nomad, job):
    return sorted(nomad.call("GET", f"job/{job}/allocations"), key=lambda one: one["CreateIndex"])


def report(nomad, allocation, status, *events):
    task = {"State": "dead", "Failed": status == "failed", "Events": list(events)}
    update = {"ID": allocation["ID"], "NodeID": allocation["NodeID"], "ClientStatus": status}
    update["TaskStates"] = {"main": task}
    nomad.call_as_node(allocation["NodeID"], "Node.UpdateAlloc", {"Alloc": [update]})
    nomad.settle()


def events(*reasons):
    return list(Event.objects.filter(reason__in=reasons).order_by("last_at", "pk"))


def page(client, allocation):
    return client.get(f"/c/prod/allocations/{allocation['ID']}/", follow=True).text


def test_an_eviction_is_reported_once_and_linked_to_its_replacement(nomad, viewer, api_of):
    api = api_of(viewer)
    nomad.run(service("low", 2, 3000, priority=10))
    nomad.run(service("high", 1, 3000, priority=90))
    (victim,) = [one for one in allocations(nomad, "low") if one["DesiredStatus"] == "evict"]
    (evictor,) = allocations(nomad, "high")
    report(nomad, victim, "complete")
    cluster = imported(nomad)

    (event,) = api.get(f"{API}/events/?reason=Preempted&job=low").json()["results"]
    assert event["message"] == (
        f"{victim['Name']} (priority 10) was evicted from {victim['NodeName']} "
        "for high (priority 90)."
    )
    assert event["last_at"] == pytest.approx(evictor["CreateTime"] / 1e9, abs=1e-3)
    assert job_health_of(cluster, key("low")).condition == "evicted"
    assert not events("JobSubmitted")

    nomad.register(C)
    eventually(lambda: len(allocations(nomad, "low")) == 3)
    refresh_mirrors()
    replacement = allocations(nomad, "low")[-1]
    assert api.get(f"{API}/allocations/{victim['ID']}/").json()["next"] == replacement["ID"]
    assert api.get(f"{API}/allocations/{replacement['ID']}/").json()["previous"] == victim["ID"]
    assert job_health_of(cluster, key("low")).condition == "starting"

    imported(nomad)  # which reads everything again
    assert [event.count for event in events("Preempted")] == [1]
    metrics = api.get("/metrics").text
    assert 'schedweb_evictions_total{cluster="prod"} 1.0' in metrics
    assert 'schedweb_placements_total{cluster="prod"} 1.0' in metrics


def test_many_evictions_share_an_event_and_each_counts(nomad, viewer, api_of):
    nomad.run(service("low", 38, 200, priority=10))
    imported(nomad)
    nomad.run(service("high", 2, 4000, priority=90))
    refresh_mirrors({"high", "low"})

    (event,) = events("Preempted")
    assert event.message == "low: 38 allocations evicted for high (priority 90)."
    counted = 'schedweb_mirror_events_total{cluster="prod",reason="Preempted"} 38.0'
    assert counted in api_of(viewer).get("/metrics").text


def test_what_is_done_to_jobs_between_refreshes_is_dated_by_nomad(nomad, operator, client_of):
    nomad.run(service("old", 1, 100))
    imported(nomad)
    nomad.run(service("web", 1, 100))
    nomad.call("PUT", "job/web/scale", {"Target": {"Group": "app"}, "Count": 3})
    nomad.call("DELETE", "job/web")
    nomad.run(service("brief", 1, 100))
    nomad.call("DELETE", "job/brief?purge=true")
    nomad.call("DELETE", "job/old?purge=true")
    nomad.run(service("old", 1, 200))
    done = time.time()
    refresh_mirrors()
    nomad.run(service("later", 1, 100))
    refresh_mirrors()

    *found, _ = events("JobSubmitted", "JobScaled", "JobStopped", "JobPurged", "JobRemoved")
    assert [event.message for event in found] == [
        "web was submitted, as version 0.",
        "web was scaled, as version 1: app from 1 to 3.",
        "web was stopped, as version 2.",
        "brief was submitted.",
        "brief was purged.",
        "old was purged.",
        "old was submitted, as version 0.",
    ]
    assert all(event.count == 1 and event.last_at < done for event in found)
    client = client_of(operator)
    assert "through Nomad" in client.get("/c/prod/jobs/default/web/versions/").text


def test_a_source_that_differs_from_the_job_says_so(nomad, operator, client_of, api_of):
    nomad.run(service("web", 1, 100))
    imported(nomad)
    client, api = client_of(operator), api_of(operator)
    assert api.get(f"{API}/jobs/web/source/").json()["differences"] == []
    assert "differs" not in client.get("/c/prod/jobs/default/web/source/").text

    nomad.call("PUT", "job/web/scale", {"Target": {"Group": "app"}, "Count": 3})
    refresh_mirrors()
    (change,) = api.get(f"{API}/jobs/web/source/").json()["differences"]
    assert (change["field"], change["before"], change["after"]) == ('group "app" / count', "1", "3")
    assert "differs" in client.get("/c/prod/jobs/default/web/source/").text
    assert "differs" not in client.get("/c/prod/jobs/default/web/source/?document").text

    job = nomad.call("GET", "job/web") | {"Priority": 70}
    source = {"Source": service("web", 1, 100), "Format": "hcl2"}
    nomad.call("PUT", "jobs", {"Job": job, "Submission": source})
    refresh_mirrors()
    assert "This text differs" in client.get("/c/prod/jobs/default/web/edit/").text
    assert "Priority&quot;: 70" in client.get("/c/prod/jobs/default/web/edit/?document").text


def test_a_failure_shows_its_task_events_and_its_booked_reschedule(
    nomad, viewer, operator, client_of, api_of
):
    imported(nomad)
    policy = 'reschedule {\ndelay = "10m"\ndelay_function = "constant"\nunlimited = true\n}'
    nomad.run(service("web", 1, 100, group=policy))
    (failed,) = allocations(nomad, "web")
    details = {"exit_code": "137", "signal": "9", "oom_killed": "true"}
    killed = {"Type": "Terminated", "Time": time.time_ns(), "Details": details}
    report(nomad, failed, "failed", killed | {"DisplayMessage": "password=hunter2"})
    eventually(lambda: allocations(nomad, "web")[0]["FollowupEvalID"])
    refresh_mirrors()

    seen = api_of(viewer).get(f"{API}/allocations/{failed['ID']}/").json()
    assert seen["reschedule_at"] == pytest.approx(time.time() + 600, abs=60)
    (event,) = seen["nomad"]["report"]["task_events"]
    assert (event["exit_code"], event["oom_killed"], event["message"]) == (137, True, None)
    shown = page(client_of(viewer), failed)
    assert "out of memory" in shown
    assert "Its reschedule is due" in shown
    assert "hunter2" not in shown
    assert "hunter2" in page(client_of(operator), failed)
    assert "the next try is in" in client_of(viewer).get("/c/prod/").text
    assert len(events("AllocationFailed")) == 1  # though no refresh saw it run

    nomad.call(
        "PUT", "job/web/evaluate", {"JobID": "web", "EvalOptions": {"ForceReschedule": True}}
    )
    nomad.settle()
    refresh_mirrors()
    replacement = allocations(nomad, "web")[-1]
    assert replacement["ID"] in page(client_of(viewer), failed)
    assert failed["ID"] in page(client_of(viewer), replacement)
    assert [event.count for event in events("AllocationFailed")] == [1]


def test_scores_come_from_nomad_for_as_long_as_it_has_them(nomad, viewer, client_of, api_of):
    nomad.run(service("web", 2, 1000))
    nomad.run(service("gone", 1, 100))
    imported(nomad)
    client, (first, second), (gone,) = (
        client_of(viewer),
        *(allocations(nomad, j) for j in ("web", "gone")),
    )
    kept = nomad.call("GET", f"allocation/{first['ID']}")["Metrics"]["ScoreMetaData"]

    record = api_of(viewer).get(f"{API}/allocations/{first['ID']}/").json()["nomad"]
    assert {one["node_id"]: (one["score"], one["parts"]) for one in record["report"]["scores"]} == {
        one["NodeID"]: (one["NormScore"], one["Scores"]) for one in kept
    }
    assert f"{kept[0]['NormScore']:.3f}" in page(client, first)

    nomad.call("DELETE", "job/gone")
    report(nomad, gone, "complete")
    nomad.call("PUT", "system/gc")
    eventually(lambda: nomad.http.get(f"/v1/allocation/{gone['ID']}").status_code == 404)
    assert "Nomad has collected this allocation" in page(client, gone)
    nomad.stop()
    assert "cannot be reached" in page(client, second)


def test_an_allocation_on_a_silent_node_may_still_run(nomad, viewer, client_of):
    nomad.run(service("web", 1, 100, group='disconnect { lost_after = "1h" }'))
    (original,) = allocations(nomad, "web")
    report(nomad, original, "running")
    imported(nomad)
    nomad.set_node_status(original["NodeID"], "disconnected")
    eventually(lambda: allocations(nomad, "web")[0]["FollowupEvalID"])
    refresh_mirrors()

    shown = page(client_of(viewer), original)
    assert "It may still run there" in shown
    assert "Counts as lost" in shown
    assert "Its reschedule is due" in shown
    assert "may still run" in client_of(viewer).get(f"/c/prod/nodes/{original['NodeID']}/").text


def test_what_nomad_adds_to_a_job_is_no_difference_from_its_source(nomad):
    mesh = """network { mode = "bridge" }
    service {
      name = "web"
      port = "80"
      connect {
        sidecar_service {
          proxy {
            upstreams {
              destination_name = "db"
              local_bind_port = 5432
            }
          }
        }
      }
    }"""
    nomad.run(service("web", 1, 100, group=mesh))
    assert source_drift(snapshot_of(imported(nomad)).job(key("web"))) is None


def test_a_mirror_stored_before_evictions_were_events_gains_them(nomad):
    nomad.run(service("low", 2, 3000, priority=10))
    nomad.run(service("high", 1, 3000, priority=90))
    victim = Allocation.objects.filter(desired="evict")
    with cluster_write(imported(nomad), None, allow_mirror=True) as write:
        write.apply(Change.of(replace(victim.get().value, evicted_at=None, retired=True)))
    Event.objects.all().delete()
    cursor = stored_cursor(Mirror.objects.get())
    Mirror.objects.update(cursor=as_json(replace(cursor, version=0, highest={})))
    refresh_mirrors()

    assert [event.job_id for event in events("Preempted", "JobSubmitted")] == ["low"]


def test_drains_are_reported_with_their_message(nomad, viewer, client_of):
    nomad.run(service("web", 1, 100))
    (running,) = allocations(nomad, "web")
    busy, idle = (A, B) if running["NodeID"] == A.id else (B, A)
    imported(nomad)
    for node, message in ((idle, "new <kernel>"), (busy, "bad disk")):
        drain = {"DrainSpec": {"Deadline": 10**12}, "Meta": {"message": message}}
        nomad.call("PUT", f"node/{node.id}/drain", drain)
    eventually(lambda: not nomad.call("GET", f"node/{idle.id}")["Drain"])
    refresh_mirrors()
    imported(nomad)

    found = Event.objects.filter(node_id=idle.id).order_by("pk")
    assert [(event.message, event.count) for event in found] == [
        (f'{idle.name} began to drain. Message: "new <kernel>"', 1),
        (f'{idle.name} stopped draining. Message: "new <kernel>"', 1),
        (f"{idle.name} became ineligible for new work.", 1),
    ]
    started = nomad.call("GET", f"node/{idle.id}")["LastDrain"]["StartedAt"]
    assert found[0].last_at == datetime.fromisoformat(started).timestamp()
    assert "“new &lt;kernel&gt;”" in client_of(viewer).get(f"/c/prod/nodes/{idle.id}/").text
    assert "“bad disk”" in client_of(viewer).get(f"/c/prod/nodes/{busy.id}/").text


def test_a_nomad_that_hangs_does_not_hold_up_a_page(nomad, viewer, client_of, monkeypatch):
    monkeypatch.setattr(allocation_reports, "WAIT_SECONDS", 0.1)
    nomad.run(service("web", 1, 100))
    imported(nomad)
    (running,) = allocations(nomad, "web")
    os.kill(nomad.pid, signal.SIGSTOP)
    assert "cannot be reached" in page(client_of(viewer), running)


def test_a_job_is_stuck_from_when_it_fell_short_in_nomad(nomad):
    nomad.run(service("huge", 1, 9000))
    submitted = nomad.call("GET", "job/huge")["SubmitTime"] / 1e9
    nomad.run(service("huge", 2, 9000))
    resubmitted = nomad.call("GET", "job/huge")["SubmitTime"] / 1e9
    cluster = imported(nomad)

    (trouble,) = causes(cluster, [job_health_of(cluster, key("huge"))])
    assert submitted - 0.001 <= trouble.since < resubmitted
