"""The demo: a simulated cluster that runs the example jobs, with something on every page.

The ordinary services build it on a clock that is set back, which gives it a night's history.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import transaction

from schedweb.control import clock
from schedweb.control.models import Cluster
from schedweb.control.services.clusters import cluster_create
from schedweb.control.services.jobs import job_scale, job_submit
from schedweb.control.services.namespaces import namespace_apply
from schedweb.control.services.nodes import node_remove, node_set_status, nodes_import
from schedweb.control.services.reservations import reservation_create
from schedweb.control.services.samples import sample
from schedweb.control.worker.turn import work_until_idle
from schedweb.domain.errors import Conflict
from schedweb.domain.job import Constraint, DeviceRequest, JobKey
from schedweb.domain.namespace import Quota
from schedweb.domain.reservation import Owner, Reservation
from schedweb.formats.inventory import read_inventory
from schedweb.jobspec import job_source, read_job

NAME = "demo"
INVENTORY = "cluster.hcl"

# Each finds the cluster as those before it left it, which is what its file's comment relies on.
EVENING_JOBS = (
    "node-exporter",
    "storefront",
    "queue-workers",
    "cache-shared",
    "cache-distinct",
    "inference",
    "notebook",
    "training",
    "spark-etl",
    "thumbnails",
)
EVICTOR = "fraud-scoring"
MORNING_JOBS = ("search", "log-archiver", "api", "orders-db", "nightly-backup")
JOBS = (*EVENING_JOBS, EVICTOR, *MORNING_JOBS)

# The other jobs are in the namespace "default". The files name none, so that any Nomad runs them.
TEAMS = {"inference": "ml", "thumbnails": "media"}
_NAMESPACES: dict[str, dict[str, object]] = {
    "default": {"description": "The platform team.", "weight": 4},
    "ml": {"description": "Serves the models.", "weight": 2, "quota": Quota(gpus=8)},
    "media": {"description": "Images and video.", "quota": Quota(cpu=100_000, memory=131_072)},
}

_NIGHT_HOURS = 11
_WORKERS = JobKey("default", "queue-workers")
# Rented for the night, and taken back just before the evicted work would have needed them.
_SPOT_NODES = b"""
node "north-spot" {
  count      = 2
  datacenter = "north"
  cpu        = "48 GHz"
  memory     = "64 GiB"
  disk       = "1 TiB"
  drivers    = ["docker", "exec"]
  meta       = { tier = "analytics", rack = "n5" }
}
"""
_GIB = 1024
_YEAR = 365 * 24 * 3600


def demo_install() -> bool:
    """Add the demo cluster, unless a cluster has its name. Return whether it was added."""
    if Cluster.objects.filter(name=NAME).exists():
        return False
    try:
        # In one transaction, no worker sees it half made, and an interruption leaves nothing.
        with transaction.atomic():
            with clock.set_back(_NIGHT_HOURS * 3600):
                chosen = {"preempt": ["system", "service"], "fair_share": True}
                cluster = cluster_create(user=None, name=NAME, settings=chosen)
            _play_night(cluster)
    except Conflict:
        return False  # another process was quicker
    return True


def _play_night(cluster: Cluster) -> None:
    @contextmanager
    def hours_ago(hours: float) -> Iterator[None]:
        with clock.set_back(hours * 3600):
            yield
            work_until_idle(only=cluster.pk)
            sample(cluster)

    def submit(name: str, text: bytes = b"") -> None:
        text = text or _example(f"{name}.nomad.hcl")
        if name in TEAMS:
            opening = f'job "{name}" {{'
            text = text.replace(
                opening.encode(), f'{opening}\n  namespace = "{TEAMS[name]}"'.encode()
            )
        job = read_job(job_source(text)).job
        job_submit(cluster=cluster, user=None, job=job)
        work_until_idle(only=cluster.pk)

    held, too_large = _reservations(clock.now())
    earlier = {"storefront": _example("storefront.nomad.hcl").replace(b"nginx:1.27", b"nginx:1.26")}
    spot = read_inventory(_SPOT_NODES, INVENTORY)

    with hours_ago(_NIGHT_HOURS):
        inventory = read_inventory(_example(INVENTORY), INVENTORY)
        nodes_import(cluster=cluster, user=None, inventory=inventory)
        reservation_create(cluster=cluster, user=None, reservation=held)
        for name, fields in _NAMESPACES.items():
            namespace_apply(cluster=cluster, user=None, name=name, fields=fields)
    with hours_ago(10.5):
        for name in EVENING_JOBS:
            submit(name, earlier.get(name, b""))
    with hours_ago(9):
        job_scale(cluster=cluster, user=None, key=_WORKERS, group="worker", count=70)
    with hours_ago(8):
        nodes_import(cluster=cluster, user=None, inventory=spot)
    with hours_ago(7):
        submit("storefront")
    with hours_ago(5):
        for node in spot.nodes:
            node_set_status(cluster=cluster, user=None, node_id=node.id, status="down")
    with hours_ago(4.9):
        submit(EVICTOR)
    with hours_ago(3):
        job_scale(cluster=cluster, user=None, key=_WORKERS, group="worker", count=40)
        for node in spot.nodes:
            node_remove(cluster=cluster, user=None, node_id=node.id)
    with hours_ago(0):
        reservation_create(cluster=cluster, user=None, reservation=too_large)
        for name in MORNING_JOBS:
            submit(name)


def _example(name: str) -> bytes:
    data: bytes = (settings.EXAMPLES_DIR / name).read_bytes()
    return data


def _reservations(now: float) -> list[Reservation]:
    held = Reservation(
        "postgres-upgrade",
        count=2,
        cpu=8000,
        memory=48 * _GIB,
        datacenters=("west",),
        constraints=(Constraint("${meta.tier}", "=", "db"),),
        distinct_hosts=True,
        owners=(Owner(job="postgres*"),),
        expires_at=now + _YEAR,
    )
    larger_than_any_node = Reservation(
        "large-model",
        cpu=16_000,
        memory=384 * _GIB,
        devices=(DeviceRequest("nvidia/gpu"),),
        pool="gpu",
        owners=(Owner(job="llm-*"),),
    )
    return [held, larger_than_any_node]
