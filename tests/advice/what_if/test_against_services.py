"""On random stored clusters, a what-if says what really doing it to a fork does."""

from collections import Counter

import pytest
from django.apps import apps

from schedweb.advice.selection import select_nodes
from schedweb.advice.shapes import copies, prototype
from schedweb.advice.what_if import changes
from schedweb.control.models import Cluster, Evaluation
from schedweb.control.services import clusters, jobs, nodes, reservations
from schedweb.control.services.fixes import evaluation_fixes
from schedweb.control.services.what_ifs import what_if_preview
from schedweb.control.store.snapshots import load_afresh, snapshot_of
from schedweb.jobspec import job_source
from tests.advice.fixes.applying import job_file
from tests.builders import key
from tests.engine.chance import Chance

DEADLINE = 30  # sooner than any reservation or gang times out


def call(service, cluster, **arguments):
    return service(cluster=Cluster.objects.get(pk=cluster.pk), user=None, **arguments)


def now_of(cluster):
    return snapshot_of(Cluster.objects.get(pk=cluster.pk))


def fill(cluster, chance, work, clock):
    preempt = chance.choice([["system"], ["system", "service", "batch"]])
    call(clusters.cluster_update, cluster, settings={"preempt": preempt})
    call(nodes.nodes_register, cluster, machines=[chance.node(f"n{n}") for n in range(6)])
    held = chance.reservation("held", clock.now)
    call(reservations.reservation_create, cluster, reservation=held)
    for id in "fabcde":
        clock.advance(1)
        call(jobs.job_submit, cluster, job=chance.job(id))
        work()
    clock.advance(11)  # past every back-off


def random_step(chance):
    """A drain is of one node, since the service cannot start several in the same instant."""
    some = tuple(f"n{n}" for n in sorted(chance.sample(range(6), chance.randint(1, 2))))
    text = job_file(
        chance.randint(1, 6), "memory = 2000", job=f"priority = {chance.choice([20, 95])}"
    )
    return chance.choice(
        [
            *[changes.LoseNodes(nodes=some), changes.DrainNodes(nodes=some[:1], deadline=DEADLINE)]
            * 2,
            changes.AddNodes(like="n0", count=2),
            changes.SubmitJob(source=job_source(text)),
            changes.ScaleJob(job="d", group="app", count=chance.randint(0, 9)),
            changes.StopJob(job=chance.choice("abc")),
            changes.ChangeSettings(strategy="spread", preempt=("service", "system")),
        ]
    )


def really(step, cluster):
    snapshot = now_of(cluster)
    match step:
        case changes.LoseNodes():
            for node in select_nodes(snapshot, step):
                call(nodes.node_set_status, cluster, node_id=node.id, status="down")
        case changes.DrainNodes():
            for node in select_nodes(snapshot, step):
                call(nodes.node_drain, cluster, node_id=node.id, deadline=DEADLINE)
        case changes.AddNodes():
            machines = copies(snapshot, prototype(snapshot, step), step.count)
            call(nodes.nodes_register, cluster, machines=machines)
        case changes.SubmitJob():
            call(jobs.job_submit, cluster, job=step.job())
        case changes.ScaleJob():
            call(jobs.job_scale, cluster, key=key(step.job), group=step.group, count=step.count)
        case changes.StopJob():
            call(jobs.job_stop, cluster, key=key(step.job))
        case changes.ChangeSettings():
            settings = {"strategy": step.strategy, "preempt": list(step.preempt)}
            call(clusters.cluster_update, cluster, settings=settings)


def seats(snapshot):
    live = (a for own in snapshot.allocations.values() for a in own.values() if a.live)
    return Counter((a.job.id, a.group, snapshot.node(a.node_id).name) for a in live)


def foretold(before, outcome):
    expected = seats(before)
    for entry in outcome.moved + outcome.stranded + outcome.placed + outcome.stopped:
        expected[entry.job, entry.group, entry.node] -= entry.allocation_id is not None
        expected[entry.job, entry.group, entry.to] += entry.to is not None
    assert min(expected.values(), default=0) >= 0
    return +expected


def every_row():
    return {
        m: list(m.objects.order_by("pk").values())
        for m in apps.get_app_config("control").get_models()
    }


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_a_what_if_equals_doing_it_and_asking_changes_nothing(seed, cluster, work, clock):
    chance = Chance(seed)
    fill(cluster, chance, work, clock)
    steps = [random_step(chance) for _ in range(chance.randint(1, 3))]
    rows, before = every_row(), load_afresh(cluster)
    outcome = call(what_if_preview, cluster, steps=steps)
    for blocked in Evaluation.objects.filter(status="blocked")[:1]:
        call(evaluation_fixes, cluster, evaluation=blocked)
    assert every_row() == rows
    assert now_of(cluster) == before

    fork = call(clusters.cluster_fork, cluster)
    for step in steps:
        really(step, fork)
        work()
    clock.advance(DEADLINE)
    work()
    after = now_of(fork)
    assert foretold(before, outcome) == seats(after)
    assert outcome.after.waiting == sum(g.count for w in after.waiting.values() for g in w.groups)
    assert {
        entry.key for entry in outcome.stranded if entry.job not in "de"
    } <= after.waiting.keys()
