"""The demo: a simulated cluster that runs the example jobs, with something on every page."""

from django.conf import settings
from django.db import transaction

from schedweb.control import clock
from schedweb.control.models import Cluster
from schedweb.control.services.clusters import cluster_create
from schedweb.control.services.jobs import job_submit
from schedweb.control.services.nodes import nodes_import
from schedweb.control.services.reservations import reservation_create
from schedweb.control.worker.turn import work_until_idle
from schedweb.domain.errors import Conflict
from schedweb.domain.job import Constraint, DeviceRequest
from schedweb.domain.reservation import Owner, Reservation
from schedweb.formats.inventory import read_inventory
from schedweb.jobspec import job_source, read_job

NAME = "demo"
INVENTORY = "cluster.hcl"

# Each finds the cluster as those before it left it, which is what its file's comment relies on.
JOBS = (
    "node-exporter",
    "storefront",
    "queue-workers",
    "nightly-backup",
    "cache-shared",
    "cache-distinct",
    "inference",
    "notebook",
    "training",
    "spark-etl",
    "thumbnails",
    "fraud-scoring",
    "search",
    "log-archiver",
    "api",
    "orders-db",
)

_GIB = 1024
_YEAR = 365 * 24 * 3600


def demo_install() -> bool:
    """Add the demo cluster, unless a cluster has its name. Return whether it was added."""
    if Cluster.objects.filter(name=NAME).exists():
        return False
    try:
        # In one transaction, no worker sees it half made, and an interruption leaves nothing.
        with transaction.atomic():
            _fill(cluster_create(user=None, name=NAME, settings={"preempt": ["system", "service"]}))
    except Conflict:
        return False  # another process was quicker
    return True


def _fill(cluster: Cluster) -> None:
    inventory = read_inventory(_example(INVENTORY), INVENTORY)
    nodes_import(cluster=cluster, user=None, inventory=inventory)
    for reservation in _reservations(clock.now()):
        reservation_create(cluster=cluster, user=None, reservation=reservation)
        work_until_idle(only=cluster.pk)
    for name in JOBS:
        job = read_job(job_source(_example(f"{name}.nomad.hcl"))).job
        job_submit(cluster=cluster, user=None, job=job)
        work_until_idle(only=cluster.pk)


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
