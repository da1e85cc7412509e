"""Another team in the cluster "main", which holds room, evicts and is evicted."""

from types import SimpleNamespace

from schedweb.advice.what_if.changes import LoseNodes
from schedweb.control import models
from schedweb.control.services import clusters, grants, nodes, reservations, users, what_ifs
from schedweb.control.services.alerts.watch import cluster_watch
from schedweb.control.write.transaction import cluster_write
from schedweb.domain.job import Constraint
from schedweb.domain.namespace import Namespace
from schedweb.domain.reservation import Reservation
from schedweb.domain.volume import Volume
from schedweb.engine import Change
from schedweb.jobspec import job_source, read_job
from tests.api.calling import job_file
from tests.builders import node
from tests.support import PASSWORD
from tests.world import run

THEIRS = "zebra"  # in every name and secret of the other team, and of its reservation
_THEIR_JOB = """
job "zebra-%(id)s" {
  namespace = "zebra-ns"
  priority  = %(priority)d
  meta { zebra_key = "zebra-meta" }
  constraint {
    attribute = "${node.unique.name}"
    operator  = "regexp"
    value     = "^%(node)s$|zebra-constraint"
  }
  group "zebra-group" {
    network {
      port "zebra_port" { static = 8080 }
    }
    %(volume)s
    task "zebra-task" {
      driver = "docker"
      config { image = "zebra-image" }
      env { PASSWORD = "zebra-password" }
      resources { memory = %(memory)d }
    }
  }
}
"""
_THEIR_VOLUME = 'volume "zebra-mount" {\ntype = "host"\nsource = "zebra-volume"\n}'


def their_job(id, node, priority, memory=700, volume=""):
    return read_job(job_source(_THEIR_JOB % locals())).job


def own_file(id, node, priority=50, memory=700, job="", **parts):
    there = f'constraint {{\nattribute = "${{node.unique.name}}"\nvalue = "{node}"\n}}'
    return job_file(id, memory=memory, job=f"priority = {priority}\n{there}\n{job}", **parts)


def team_user(name, *given):
    user = users.user_create(
        user=None, username=name, role="viewer", clusters=[], password=PASSWORD
    )
    grants.grants_set(user=None, account=user, grants=map(grants.read_grant, given))
    return user


def add_other_team(main):
    """Our "urgent" evicts their "low" from t1, and their "high" evicts our "meek" from t2.

    On t2 they then hold the memory, the port and the volume that "porty" and the gang "crew" ask
    for. A reservation keeps "kept" out of t3.
    """
    own = {"cluster": main, "user": None}
    clusters.cluster_update(**own, settings={"preempt": ("system", "service")})
    reported = {"t2": {"zebra-volume": "zebra-volume-id"}}
    small = [node(n, memory=1000, dynamic_volumes=reported.get(n, {})) for n in ("t1", "t2", "t3")]
    nodes.nodes_register(**own, machines=small)
    with cluster_write(**own) as write:
        volume = Volume("zebra-volume-id", "zebra-ns", "host", "zebra-volume", node_id="t2")
        write.apply(Change.of(volume, Namespace("zebra-ns", "zebra-description")))
    on_t3 = (Constraint("${node.unique.name}", "=", "t3"),)
    reservations.reservation_create(
        **own, reservation=Reservation("zebra-reservation", 100, 900, constraints=on_t3)
    )
    port = 'network {\nport "http" { static = 8080 }\n}'
    for job in (
        their_job("low", "t1", 10),
        own_file("urgent", "t1", 90),
        own_file("meek", "t2", 10),
        their_job("high", "t2", 90, volume=_THEIR_VOLUME),
        own_file("porty", "t2", memory=100, group=port),
        own_file("crew", "t2", job='meta { schedweb_gang = "hard" }'),
        own_file("kept", "t3"),
    ):
        run(main, read_job(job_source(job)).job if isinstance(job, str) else job)
    cluster_watch(models.Cluster.objects.get(pk=main.pk))

    allocations = models.Allocation.objects.filter(cluster=main)
    evaluations = models.Evaluation.objects.filter(cluster=main)
    theirs = {"namespace": "zebra-ns"}
    return SimpleNamespace(
        allocation=dict(allocations.values_list("job_id", "allocation_id")),
        evaluation=dict(
            evaluations.filter(status="complete")
            .order_by("pk")
            .values_list("job_id", "evaluation_id")
        ),
        deployment=models.Deployment.objects.filter(**theirs).first().deployment_id,
        what_if=what_ifs.what_if_ask(**own, steps=[LoseNodes(nodes=("t2",))]).what_if_id,
        ids=[
            *allocations.filter(**theirs).values_list("allocation_id", flat=True),
            *evaluations.filter(**theirs).values_list("evaluation_id", flat=True),
            *models.Deployment.objects.filter(**theirs).values_list("deployment_id", flat=True),
        ],
    )
