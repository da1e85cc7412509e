"""Every route, as a member of one team, beside another team whose every name is planted."""

import json
import re
from html import unescape
from urllib.parse import unquote

import pytest
from django.urls import resolve

from schedweb.advice.what_if.changes import LoseNodes
from schedweb.control import clock as control_clock
from schedweb.control.models import Delivery
from schedweb.control.selectors.clusters import cluster_get
from schedweb.control.services import what_ifs
from schedweb.control.services.alerts.watch import cluster_watch
from schedweb.jobspec import job_document, job_source, read_job
from schedweb.web.by_namespace import BY_NAMESPACE
from tests.access.teams import THEIRS, add_other_team, own_file, team_user
from tests.access.walking import Caller, Entry
from tests.alerting import stored_channel
from tests.world import IN_SOURCES, build_world

pytestmark = pytest.mark.slow

API, C = "/api/v1/clusters/main", "/c/main"
# What takes the whole cluster, among the requests that a viewer or operator of it may send.
_WHOLE_CLUSTER = re.compile(
    r"/(main|lab|live)/(nodes|map|pools|reservations|resilience|waves|mirror|runbooks|settings/$"
    r"|(alerts/)?(channels|deliveries|daily-sweep)|capacity/(growth|removable|forecast)"
    r"|moves/apply|allocations/.*/(status|move|fail|complete))"
    r"|^/api/.*/moves/|^/v1/(node|plugin|operator)"
)


@pytest.fixture
def world(db):
    world = build_world()
    world.others = add_other_team(world.main)
    return world


def member(world, role):
    """Of the namespace "default", which has all of the world's jobs."""
    user = team_user(
        f"team-{role}", *(f"{name}/default={role}" for name in ("main", "lab", "live"))
    )
    asker = {"cluster": cluster_get(user, "main"), "user": user}
    world.what_if = what_ifs.what_if_ask(**asker, steps=[LoseNodes(nodes=("t1", "t2", "t3"))])
    return Caller(user.username, world, user)


def about_the_other_team(others):
    """Requests about our own work, to which the whole cluster's answers name theirs."""
    allocation, evaluation = others.allocation, others.evaluation
    urls = [
        *(f"{C}/{page}/?export={page}" for page in ("events", "evaluations", "allocations")),
        *(f"{C}/events/?q=evicted", f"{C}/events/?at={control_clock.now()}", f"{C}/search/?q=e"),
        *(f"{C}/?at={control_clock.now()}", f"{C}/editor/values/?volume=host"),
        *(f"{C}/moves/room/default/meek/", f"{C}/jobs/default/meek/", f"{API}/jobs/meek/cause/"),
        *(f"{API}/jobs/kept/cause/", f"{C}/jobs/default/porty/nodes/?node=t2"),
        *(
            f"/v1/{kind}?namespace=*"
            for kind in ("jobs", "allocations", "evaluations", "deployments")
        ),
        *("/v1/volumes?type=host&namespace=*", "/v1/jobs?namespace=*&index=1"),
        "/v1/event/stream?index=1&namespace=*",
    ]
    for job in ("urgent", "meek"):
        urls += [f"{at}/allocations/{allocation[job]}/" for at in (C, API)]
        urls.append(f"/v1/allocation/{allocation[job]}")
    for job in ("urgent", "meek", "porty", "crew", "kept"):
        urls += [f"{at}/evaluations/{evaluation[job]}/" for at in (C, API)]
    for job, node in (("meek", "t2"), ("porty", "t2"), ("kept", "t3")):
        urls.append(f"{API}/evaluations/{evaluation[job]}/fixes/")
        urls.append(f"{C}/evaluations/{evaluation[job]}/why-not/?node={node}")
    evicting = own_file("new", "t2", 100)
    posts = [
        (f"{API}/plan/", {"hcl": evicting}),
        (f"{API}/gate/", {"files": [{"name": "a", "hcl": evicting}], "list_unfiled": True}),
        (f"{C}/editor/", {"text": evicting}),
        (f"{API}/what-if/", {"changes": [{"kind": "lose", "nodes": ["t2"]}]}),
        (f"{API}/what-if/", {"changes": [{"kind": "drain", "nodes": ["t2", "t3"]}]}),
        ("/v1/search?namespace=*", {"Prefix": ""}),
    ]
    return [*(Entry("GET", url) for url in urls), *(Entry("POST", *post) for post in posts)]


def leaks(answer, others):
    found = re.findall(rf".{{0,60}}{THEIRS}.{{0,30}}", answer.text)[:1]
    return [f"shows {each}" for each in (*found, *(i for i in others.ids if i[:8] in answer.text))]


def dead_ends(entry, answer):
    """Links to pages that would refuse the reader, and aliases that were meant for no eyes."""
    if entry.is_api or "<html" not in answer.text:
        return []
    paths = {unquote(path) for path in re.findall(r'href="(/c/[^"?#]*)', answer.text)}
    closed = [path for path in paths if resolve(path).url_name not in BY_NAMESPACE]
    shown = re.findall(r".{0,40}/other-.{0,20}", unescape(re.sub("<[^>]*>", "", answer.text)))
    return [f"offers {each}" for each in (*closed, *shown[:1])]


@pytest.mark.parametrize("role", ["viewer", "operator"])
def test_a_team_can_use_its_namespace_and_learns_nothing_of_another(world, role):
    caller, faults = member(world, role), []
    entries = [entry for entry in caller.table if "anonymous" not in entry.callers]
    if role == "operator":
        both = ("viewer", "operator")
        entries += [each._replace(callers=both) for each in about_the_other_team(world.others)]
    else:  # what only reads is the same for both
        entries = [entry for entry in entries if "viewer" not in entry.callers]
    for entry in entries:
        answer = caller.send(entry)
        reads_source = entry.method == "GET" and re.search(
            "/(source|submission|edit|preview)", entry.url
        )
        may = role in entry.callers or (reads_source and "operator" in entry.callers)
        found = leaks(answer, world.others) + dead_ends(entry, answer)
        if re.search(
            r"/silences/(new/|\d+/|$)|/resilience/\d|\?from=|what-if/.*/delete", entry.url
        ) or (entry.method == "DELETE" and "what-if" in entry.url):
            found += ["failed"] * (answer.status >= 500)  # these turn on whose they are
        elif may and not _WHOLE_CLUSTER.search(entry.url):
            found += ["should work"] * (answer.status >= 400)
        elif answer.changed or answer.status not in ((403,) if entry.callers else (404,)):
            found.append(f"should be refused, and changed {answer.changed or 'nothing'}")
        faults += [f"{entry.method} {entry.url} ({answer.status}): {fault}" for fault in found]
    assert not faults, "\n".join(faults)


def test_explanations_stay_true_and_their_objects_are_like_none(clock, world):
    caller, whole, others = member(world, "operator"), Caller("viewer", world), world.others

    for url, body, instead in (
        (f"{API}/evaluations/{others.evaluation['urgent']}/", None, "evicts 1 allocation of other"),
        (f"{API}/evaluations/{others.evaluation['meek']}/", None, "other namespaces (700 MB of"),
        (f"{API}/evaluations/{others.evaluation['porty']}/", None, "8080 is taken by other work"),
        (f"{API}/queue/", None, "other namespaces"),
        (f"{API}/events/?job=kept", None, "Kept out by a reservation, which holds room on t3"),
        (f"{API}/history/?job=meek", None, "meek: evicted for work of higher priority."),
        (f"{API}/jobs/meek/cause/", None, "another namespace's job (priority 90) evicted 1"),
        (f"{API}/plan/", {"hcl": own_file("new", "t2", 100)}, "1 allocation of other namespaces"),
        (f"{API}/what-if/", {"changes": [{"kind": "lose", "nodes": ["t2"]}]}, "1 stranded"),
    ):
        entry = Entry("POST" if body else "GET", url, body)
        assert THEIRS in whole.send(entry).text, url
        assert instead in caller.send(entry).text, url
    assert IN_SOURCES in caller.send(Entry("GET", "/v1/job/web")).text
    evicting = job_document(read_job(job_source(own_file("new", "t2", 100))).job)
    plan = json.loads(caller.send(Entry("PUT", "/v1/job/new/plan", {"Job": evicting})).text)
    (victim,) = plan["Annotations"]["PreemptedAllocs"]
    assert (victim["JobID"], victim["TaskGroup"]) == ("(work of other namespaces)", "(not shown)")
    for url in (f"{API}/events/?search=", f"{API}/history/?search=", f"{C}/events/?q="):
        assert "meek" in whole.send(Entry("GET", url + THEIRS)).text
        assert "meek" not in caller.send(Entry("GET", url + THEIRS)).text

    allocation, evaluation = others.allocation["zebra-high"], others.evaluation["zebra-high"]
    for method, url, name in (
        *(
            ("GET", f"{C}/jobs/zebra-ns/%s/{page}", "zebra-high")
            for page in ("", "source/", "why/")
        ),
        *((m, f"{API}/jobs/%s/?namespace=zebra-ns", "zebra-high") for m in ("GET", "DELETE")),
        ("POST", f"{API}/jobs/%s/stop/?namespace=zebra-ns", "zebra-high"),
        ("POST", f"{API}/jobs/%s/dispatch/?namespace=zebra-ns", "zebra-high"),
        *(
            ("GET", f"/v1/job/%s{part}?namespace=zebra-ns", "zebra-high")
            for part in ("", "/submission")
        ),
        *(("GET", f"{at}/allocations/%s/", allocation) for at in (C, API)),
        *(("GET", f"{at}/evaluations/%s/", evaluation) for at in (C, API)),
        ("POST", "/v1/allocation/%s/stop", allocation),
        ("POST", "/v1/deployment/fail/%s", others.deployment),
        ("GET", f"{API}/what-if/%s/", others.what_if),
        ("DELETE", f"{API}/volumes/%s/?namespace=zebra-ns", "zebra-volume-id"),
        ("GET", "/v1/namespace/%s", "zebra-ns"),
    ):
        real, absent = (caller.send(Entry(method, url % each)) for each in (name, "absent"))
        texts = [re.sub(rf"{name}|absent|\w{{64}}", "", each.text) for each in (real, absent)]
        assert (real.status, real.changed, texts[0]) == (404, set(), texts[1]), url

    theirs = own_file("new", "t1", job='namespace = "zebra-ns"')
    for route in ("jobs", "plan", "plan/fixes", "capacity/headroom"):
        answer = caller.send(Entry("POST", f"{API}/{route}/", {"hcl": theirs}))
        assert (answer.status, answer.changed) == (403, set()), route
    for namespace, status in (("default", 201), ("zebra-ns", 403), ("", 403)):
        silence = Entry("POST", f"{API}/silences/", {"ttl": "1h", "namespace": namespace})
        assert caller.send(silence).status == status
    assert caller.send(Entry("DELETE", f"{API}/silences/{world.silence.pk}/")).status == 404
    assert json.loads(caller.send(Entry("GET", "/v1/namespaces")).text)[0]["Name"] == "default"


def test_a_teams_channel_is_told_causes_without_the_other_teams_names(world, clock):
    stored_channel(world.main, "team", namespaces=["default"])
    stored_channel(world.main, "all")
    clock.advance(3600)
    cluster_watch(cluster_get(None, "main"))
    team, whole = (
        str(list(Delivery.objects.filter(channel__name=name).values())) for name in ("team", "all")
    )
    assert THEIRS in whole
    assert "a reservation" in team
    assert THEIRS not in team
