"""The measurements of `benchmarks.journal`, which need Django to be loaded.

Two equal clusters get every write in turn, one of them with its journal switched off.
"""

import gc
import io
import json
import time
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any
from unittest.mock import patch

from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.db.models import Sum
from django.db.models.functions import Length
from django.test import Client

from benchmarks import fleet
from schedweb.control import clock
from schedweb.control.models import Checkpoint, Cluster, JournalEntry, JournalText, User
from schedweb.control.services import allocations, clusters, jobs, nodes, origins, samples, tokens
from schedweb.control.services.journal import checkpoint_save
from schedweb.control.store import journal, past
from schedweb.control.store.snapshots import snapshot_of
from schedweb.control.worker.turn import work_until_idle
from schedweb.domain.job import JobKey
from schedweb.jobspec import job_source, read_job

Step = Callable[..., object]  # given `cluster` and `user`
Post = Callable[..., None]


def measure_writes(node_count: int, repeats: int) -> None:
    for name in ("with", "without"):
        clusters.cluster_create(user=None, name=name, settings={"mode": "reported"})
    machines, few = fleet.nodes(node_count), node_count // 5
    large = [read_job(job_source(text)).job for text in fleet.background(node_count)[:repeats]]
    many = 10 * repeats  # of the small writes, or one pause would be worth several percent
    small = [fleet.job(f"small-{number}", 1, 100, 100) for number in range(many)]
    print(f"{'each':36}{'ms':>10}{'in journal':>12}{'against none':>14}{'bytes':>11}")
    for batched, size in ((machines[:few], max(few // 20, 1)), (machines[few:], max(few // 2, 2))):
        parts = (batched[start : start + size] for start in range(0, len(batched), size))
        steps = (partial(nodes.nodes_register, machines=part) for part in parts)
        _compare(f"register {size:,} nodes", steps)
    for some in (large, small):
        title = f"submit and place a job of {some[0].groups[0].count:,}"
        _compare(title, (partial(jobs.job_submit, job=job) for job in some))
    half, post = many // 2, _Api().post
    for number in (0, 1):  # the first request loads the routes
        _toggle(number, post, cluster=_cluster("without"), user=None)
    _compare("report an allocation's status", (partial(_report, job.key) for job in small[:half]))
    _compare("  with its request", (partial(_report, job.key, post) for job in small[half:]))
    _compare("change a node", (partial(_toggle, number) for number in range(many)))
    _compare("  with its request", (partial(_toggle, number, post) for number in range(many)))


def measure_opening() -> None:
    saving = _seconds(partial(checkpoint_save, _cluster()))
    print(f"a checkpoint: {saving:.2f} s, {_stored(Checkpoint) / 1e6:.1f} MB")
    moments = {"at a checkpoint": clock.now()}
    # The longest replay: as much again as the checkpoint holds, in the smallest entries.
    weight = Checkpoint.objects.filter(cluster=_cluster()).latest("index").weight
    for number in range(weight // (journal.ENTRY_WEIGHT + 1)):
        _toggle(number, cluster=_cluster(), user=None)
    moments["just before the next"] = clock.now()
    _toggle(0, cluster=_cluster(), user=None)

    client, reader = Client(), User.objects.create(username="reader", role="viewer")
    client.force_login(reader, backend="django.contrib.auth.backends.ModelBackend")

    def open_overview(**query: float) -> None:
        response = client.get("/c/with/", query, HTTP_HOST="localhost")
        assert response.status_code == 200, response.status_code

    open_overview()  # which loads the templates
    for title, at in moments.items():
        past.forget_all()
        first, again = (_seconds(partial(open_overview, at=at)) for _ in range(2))
        print(f"the overview {title}: {first:.2f} s, then {again:.2f} s")


def measure_causes() -> None:
    """With the longest search, since many writes have gone before."""
    job = fleet.job("too-large", 1, 100, 10_000 * fleet.GB)
    _perform(partial(jobs.job_submit, job=job), _cluster())
    sampling = _seconds(partial(samples.sample, _cluster()))
    past.forget_all()
    tracing = _seconds(partial(origins.origins_of, cluster=_cluster(), user=None, keys=[job.key]))
    print(f"a sample for the charts: {sampling:.2f} s; a short job's cause: {tracing:.2f} s")


def _compare(title: str, steps: Iterable[Step]) -> None:
    seconds, before = {"with": 0.0, "without": 0.0}, _stored(JournalEntry, JournalText)
    appending, append, total = [], journal.append, 0

    def timed(*arguments: Any) -> None:
        appending.append(_seconds(partial(append, *arguments)))

    turns = [("with", timed), ("without", lambda *_: None)]
    gc.disable()  # or one cluster would pay for collecting the garbage of both
    for step in steps:
        total += 1
        turns.reverse()
        for name, replacement in turns:
            _empty_log()
            with patch.object(journal, "append", replacement):
                seconds[name] += _seconds(partial(_perform, step, _cluster(name)))
    gc.enable()
    grown = (_stored(JournalEntry, JournalText) - before) / total
    print(
        f"{title:36}{1000 * seconds['with'] / total:10.2f}{sum(appending) / seconds['with']:12.1%}"
        f"{seconds['with'] / seconds['without'] - 1:14.1%}{grown:11,.0f}"
    )


def _empty_log() -> None:
    """SQLite makes one write pay for copying the log of all. With large writes of one size, that
    would fall to the same cluster every time."""
    with connection.cursor() as cursor:
        cursor.execute("PRAGMA wal_checkpoint")


def _perform(step: Step, cluster: Cluster) -> None:
    step(cluster=cluster, user=None)
    work_until_idle()


class _Api:
    """The application as the web server calls it. Django's test client would add its own cost."""

    def __init__(self) -> None:
        account = User.objects.create(username="writer", role="operator")
        self._secret = tokens.token_create(user=None, account=account).secret
        self._application = get_wsgi_application()

    def post(self, cluster: Cluster, route: str, **fields: object) -> None:
        body, statuses = json.dumps(fields).encode(), []
        environ = {
            "REQUEST_METHOD": "POST",
            "PATH_INFO": f"/api/v1/clusters/{cluster.name}/{route}",
            "HTTP_HOST": "localhost",
            "HTTP_AUTHORIZATION": f"Bearer {self._secret}",
            "CONTENT_TYPE": "application/json",
            "CONTENT_LENGTH": str(len(body)),
            "wsgi.input": io.BytesIO(body),
            "wsgi.url_scheme": "http",
        }
        answer = self._application(environ, lambda status, _: statuses.append(status))
        answer.close()
        assert statuses == ["200 OK"], statuses


def _report(key: JobKey, post: Post | None = None, *, cluster: Cluster, user: None) -> None:
    for id in snapshot_of(cluster).allocations_of(key):
        if post:
            post(cluster, f"allocations/{id}/status/", status="running")
        else:
            allocations.allocation_report(
                cluster=cluster, user=user, allocation_id=id, status="running"
            )


def _toggle(number: int, post: Post | None = None, *, cluster: Cluster, user: None) -> None:
    """Make a node ineligible, and with the next number eligible again."""
    table = snapshot_of(cluster).nodes
    node = table[number // 2 % len(table)]
    if post:
        post(cluster, f"nodes/{node.id}/eligibility/", eligible=not node.eligible)
    else:
        nodes.node_set_eligibility(
            cluster=cluster, user=user, node_id=node.id, eligible=not node.eligible
        )


def _cluster(name: str = "with") -> Cluster:
    return Cluster.objects.get(name=name)


def _stored(*models: Any) -> int:
    size = Sum(Length("data"), default=0)
    return sum(m.objects.filter(cluster=_cluster()).aggregate(n=size)["n"] for m in models)


def _seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started
