"""A site with one of everything in it, for tests that visit every route."""

from types import SimpleNamespace

from schedweb.advice.waves.question import Maintenance
from schedweb.advice.what_if.changes import SubmitJob
from schedweb.control import clock, models
from schedweb.control.services import (
    allocations,
    clusters,
    jobs,
    launches,
    mirrors,
    moves,
    nodes,
    reservations,
    runbooks,
    sweeps,
    what_ifs,
)
from schedweb.control.services.alerts import channels, silences
from schedweb.control.services.alerts.watch import cluster_watch
from schedweb.control.worker.turn import work_until_idle
from schedweb.control.write.transaction import cluster_write
from schedweb.domain.reservation import Reservation
from schedweb.engine import Change
from schedweb.formats.inventory import read_inventory
from schedweb.formats.nomad.connection import Connection
from schedweb.jobspec import job_source, read_job
from tests.alerting import stored_channel
from tests.api.calling import job_file
from tests.builders import key, node
from tests.support import free_port

IN_SOURCES = "hunter2"  # in every part of a job that viewers must not see
IN_ANNEX = "classified"  # in every name inside the cluster "annex"
NOMAD_TOKEN = "nomad-secret-id"

_STORAGE = b"""
node "n2" {
  cpu    = 4000
  memory = 8192
  csi_plugin "ebs" {}
}
volume "data" { plugin_id = "ebs" }
"""
_SECRETS = f"""
    # {IN_SOURCES}
    env {{ PASSWORD = "{IN_SOURCES}-%s" }}
    meta {{ key = "{IN_SOURCES}" }}
    template {{
      data        = "{IN_SOURCES}"
      destination = "local/x"
    }}
"""


def secretive_job(id, image="1", **parts):
    text = job_file(id, task=_SECRETS % image, image=f"{IN_SOURCES}:{image}", **parts)
    return read_job(job_source(text)).job


def build_world():
    """In "main", web has a healthy canary, big waits for room, and idle is stopped."""
    main = clusters.cluster_create(user=None, name="main", settings={"mode": "reported"})
    own = {"cluster": main, "user": None}
    nodes.nodes_register(**own, machines=[node(f"n{number}") for number in range(4)])
    for image in "12":
        run(main, secretive_job("web", image, job="update { canary = 1 }"))
    run(main, secretive_job("plain"))
    for id, parts in {
        "big": {"memory": 100_000},
        "idle": {},
        "cron": {"job": 'type = "batch"\nperiodic { crons = ["@yearly"] }'},
        "param": {"job": 'type = "batch"\nparameterized {}'},
    }.items():
        jobs.job_submit(**own, job=secretive_job(id, **parts))
    jobs.job_stop(**own, key=key("idle"))
    launches.job_dispatch(**own, key=key("param"), meta={}, payload=IN_SOURCES.encode())
    reservations.reservation_create(**own, reservation=Reservation("room", 100, 100))
    nodes.node_remove(**own, node_id="n3")
    nodes.nodes_import(**own, inventory=read_inventory(_STORAGE))

    for name, mark in (("lab", "lab"), ("annex", IN_ANNEX)):
        simulated = clusters.cluster_create(user=None, name=name)
        nodes.nodes_register(cluster=simulated, user=None, machines=[node(f"n-{mark}")])
        run(simulated, secretive_job(f"web-{mark}", count=2))
    lab = {"cluster": models.Cluster.objects.get(name="lab"), "user": None}
    nodes.nodes_register(**lab, machines=[node("empty")])

    nowhere = Connection(f"http://127.0.0.1:{free_port()}", NOMAD_TOKEN)  # no worker reads it
    mirror = mirrors.mirror_create(user=None, name="live", connection=nowhere)

    live = {"cluster": mirror.cluster, "user": None}
    with cluster_write(**live, allow_mirror=True) as write:
        write.apply(Change.of(node("mirrored")))

    cluster_watch(models.Cluster.objects.get(pk=main.pk))
    stored_channel(main, "on-call", f"{nowhere.address.replace('http', 'json')}/{NOMAD_TOKEN}")

    allocation = models.Allocation.objects.get(cluster=main, job_id="plain")
    return SimpleNamespace(
        main=main,
        mirror=mirror,
        allocation=allocation,
        simulated=models.Allocation.objects.filter(cluster__name="lab").first(),
        moves=moves.moves_rebalance(**lab, key=key("web-lab"), attribute="node").proposal,
        what_if=what_ifs.what_if_ask(**own, steps=[SubmitJob(source=secretive_job("new").source)]),
        delivery=channels.channel_test(**own, name="on-call"),
        silence=silences.silence_create(**own, expires_at=clock.now() + 3600, object="big"),
        runbook=runbooks.runbook_create(**live, subject=Maintenance()),
        sweep=sweeps.sweep_start(**own, attribute="node"),
        deployment=models.Deployment.objects.get(job_id="web", version=1),
        unplaced=models.Evaluation.objects.filter(job_id="big", status="complete").first(),
    )


def run(cluster, job):
    jobs.job_submit(cluster=cluster, user=None, job=job)
    work_until_idle()
    for row in models.Allocation.objects.filter(cluster=cluster, status="pending"):
        allocations.allocation_report(
            cluster=cluster, user=None, allocation_id=row.allocation_id, status="running"
        )
    work_until_idle()
