"""A database with some of everything, and the facts about it that no later release may change."""

from unittest.mock import patch

from django.test import Client

from schedweb.advice.waves.question import Maintenance
from schedweb.advice.what_if.changes import LoseNodes
from schedweb.control import clock, models
from schedweb.control.demo import demo_install
from schedweb.control.selectors.journal import cluster_at
from schedweb.control.services import allocations, jobs, nodes
from schedweb.control.services.alerts.channels import channel_create
from schedweb.control.services.alerts.silences import silence_create
from schedweb.control.services.alerts.watch import cluster_watch
from schedweb.control.services.clusters import cluster_create
from schedweb.control.services.grants import grants_set, read_grant
from schedweb.control.services.mirrors import mirror_create
from schedweb.control.services.runbooks import runbook_create
from schedweb.control.services.sweep_work import sweeps_work
from schedweb.control.services.sweeps import sweep_start
from schedweb.control.services.tokens import PREFIX, token_create, token_revoke
from schedweb.control.services.users import user_create
from schedweb.control.services.what_ifs import what_if_ask
from schedweb.control.store.snapshots import snapshot_of
from schedweb.control.worker.turn import work_until_idle
from schedweb.formats.inventory import read_inventory
from schedweb.formats.nomad.connection import Connection
from schedweb.jobspec import job_source, read_job
from tests.api.calling import job_file
from tests.builders import key
from tests.support import PASSWORD

SECRET_KEY = "the key of the sample database, which protects nothing at all"
TOKEN, LIMITED_TOKEN, REVOKED_TOKEN = (PREFIX + name for name in ("admin", "limited", "revoked"))
MIRROR_TOKEN = "what the mirror shows to Nomad"
TEAM_TOKEN = PREFIX + "team"
CHANNEL_URL = "json://alerts.example.com/a-secret-path"  # nothing is sent, as no task is run
YEAR = 365 * 24 * 3600


def fill():
    """Write the sample into an empty database. One evaluation is left pending."""
    demo_install()
    metal = cluster_create(user=None, name="metal", settings={"mode": "reported"})
    ada = user_create(user=None, username="ada", role="admin", password=PASSWORD)
    bob = user_create(user=None, username="bob", role="viewer", clusters=[metal])
    _token(ada, TOKEN)
    _token(bob, LIMITED_TOKEN)
    token_revoke(user=ada, token=_token(ada, REVOKED_TOKEN))
    _live_through_a_day(metal, ada)
    demo = models.Cluster.objects.get(name="demo")
    _ask_for_advice(demo, ada)
    _raise_alerts(demo, ada)
    _token(ada, TEAM_TOKEN, role="viewer", namespaces=["ml"])
    grants_set(user=ada, account=bob, grants=[read_grant("metal/default=operator")])
    mirror_create(user=ada, name="live", connection=Connection("http://127.0.0.1:9", MIRROR_TOKEN))
    models.Mirror.objects.update(due_at=clock.now() + 100 * YEAR)  # so that no worker goes there
    submit(metal, "pending", user=ada)


def submit(cluster, *arguments, user=None, **parts):
    job = read_job(job_source(job_file(*arguments, **parts).encode())).job
    return jobs.job_submit(cluster=cluster, user=user, job=job)


def _token(account, secret, **limits):
    with patch("schedweb.control.services.tokens.new_secret", lambda: secret.removeprefix(PREFIX)):
        return token_create(user=None, account=account, **limits).token


def _ask_for_advice(cluster, user):
    what_if_ask(cluster=cluster, user=user, steps=[LoseNodes(datacenter="west")])
    sweep_start(cluster=cluster, user=user, attribute="datacenter")
    sweeps_work()
    with patch.object(models.Cluster, "is_mirror", True):  # the sample's own mirror has no nodes
        runbook_create(cluster=cluster, user=user, subject=Maintenance(nodes=("east-web-01",)))


def _raise_alerts(cluster, user):
    on = {"cluster": cluster, "user": user}
    channel_create(**on, name="pager", url=CHANNEL_URL, after=0)
    silence_create(**on, expires_at=clock.now() + 3600, namespace="media", comment="Known.")
    cluster_watch(cluster)


def _live_through_a_day(cluster, user):
    """A second version, a failure, a drain, a removed node, and stopped and purged jobs."""
    on = {"cluster": cluster, "user": user}
    rows = "".join(f"{name},4000,8192\n" for name in ("a", "b", "c", "zürich"))
    inventory = read_inventory(f"name,cpu,memory\n{rows}".encode())
    nodes.nodes_import(**on, inventory=inventory)
    for name in ("web", "stopped", "purged"):
        submit(cluster, name, count=2, user=user)
    work_until_idle()
    for row in models.Allocation.objects.filter(cluster=cluster):
        allocations.allocation_report(**on, allocation_id=row.allocation_id, status="running")
    allocations.allocation_report(**on, allocation_id=row.allocation_id, status="failed")
    submit(cluster, "web", count=3, image="app:2", user=user)
    jobs.job_stop(**on, key=key("stopped"))
    jobs.job_purge(**on, key=key("purged"))
    nodes.node_drain(**on, node_id=inventory.nodes[0].id, deadline=None)
    nodes.node_remove(**on, node_id=inventory.nodes[2].id)
    work_until_idle()


def api(path, token=TOKEN, **query):
    answer = Client().get(f"/api/v1/{path}", query, headers={"Authorization": f"Bearer {token}"})
    assert answer.status_code == 200, (path, answer.content)
    return answer.json()


def facts():
    """What the API says, less its sentences, which a release is free to word better."""
    return {name: dict(_facts_of(f"clusters/{name}/")) for name in ("demo", "metal")}


def newer_facts():
    """Of what 0.1.0 did not store."""
    root = "clusters/demo/"
    lists = {
        "volumes": "id namespace type plugin topologies",
        "namespaces": "name weight quota used",
        "history": "at index kind object user count",
        "alerts": "id kind namespace object state since silenced_until",
        "silences": "namespace comment user expires_at",
        "channels": "name after namespaces waiting",
        "runbooks": "id title user",
    }
    found = {name: _pick(_all(f"{root}{name}/"), fields) for name, fields in lists.items()}
    found["plans"] = [api(f"{root}runbooks/{id}/")["summary"] for id, *_ in found["runbooks"]]
    found["a team's jobs"] = _pick(api(f"{root}jobs/", TEAM_TOKEN)["results"], "namespace id")
    demo = models.Cluster.objects.get(name="demo")
    moments = sorted({at for at, *_ in found["history"]})
    found["moments"] = [_placed_at(demo, at) for at in moments[:: len(moments) // 8]]
    return found


def _placed_at(cluster, at):
    past = snapshot_of(cluster_at(cluster, at))
    allocations = (each for job in past.jobs for each in past.allocations_of(job).values())
    return sorted([each.id, each.node_id] for each in allocations if each.desired == "run")


def _facts_of(root):
    yield "nodes", _pick(_all(f"{root}nodes/"), "id name datacenter status")
    yield "allocations", _pick(_all(f"{root}allocations/"), "id job group node desired status")
    yield "reservations", _pick(_all(f"{root}reservations/"), "name count cpu memory phase")
    yield "events", _pick(_all(f"{root}events/"), "type reason object count")
    for row in _all(f"{root}what-if/"):
        yield "stranded", _pick(api(f"{root}what-if/{row['id']}/")["stranded"], "job group")
    for row in _all(f"{root}resilience/"):
        yield "harmful losses", len(api(f"{root}resilience/{row['id']}/")["losses"])
    for job in _all(f"{root}jobs/"):
        path, where = f"{root}jobs/{job['id']}/", {"namespace": job["namespace"]}
        for version in _all(f"{path}versions/", **where):
            source = api(f"{path}source/", version=version["version"], **where)
            yield f"jobs/{job['id']}/versions/{version['version']}/", source["text"]
    for row in _all(f"{root}evaluations/"):
        yield f"evaluations/{row['id']}/", _decision(f"{root}evaluations/{row['id']}/")


def _decision(path):
    document = api(path)
    return {
        "status": document["status"],
        "groups": _pick(document["groups"], "name wanted placed"),
        "placements": _pick(document["placements"], "group node"),
        "preemptions": _pick(document["preemptions"], "job group node"),
        "verdicts": {
            group["name"]: [
                [row["node"], row["rank"], _pick(row["failures"], "rule wanted actual line")]
                for row in _all(f"{path}nodes/", group=group["name"])
            ]
            for group in document["groups"]
        },
    }


def _all(path, **query):
    page = api(path, limit=1000, **query)
    assert len(page["results"]) == page["count"]
    return page["results"]


def _pick(rows, names):
    return sorted(([row[name] for name in names.split()] for row in rows), key=repr)
