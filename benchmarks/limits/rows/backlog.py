"""One allocation ends while 2,000 batch jobs wait: one evaluation, at the cost of a short queue."""

import time
from statistics import median

from benchmarks.limits.trial import Trial
from tests.builders import group, job, node

SLOTS = 4
ROUNDS = 15


def run(trial: Trial) -> None:
    trial.start_django()
    from schedweb.control.selectors.clusters import cluster_get
    from schedweb.control.selectors.invariants import cluster_faults
    from schedweb.control.services.allocations import allocation_report
    from schedweb.control.services.clusters import cluster_create
    from schedweb.control.services.jobs import job_submit
    from schedweb.control.services.nodes import nodes_register
    from schedweb.control.store.snapshots import snapshot_of
    from schedweb.control.store.totals import Totals
    from schedweb.control.worker.turn import work_until_idle

    def milliseconds_for_a_slot(waiting: int) -> float:
        cluster = cluster_create(user=None, name=f"c{waiting}", settings={"mode": "reported"})
        nodes_register(cluster=cluster, user=None, machines=[node("a", cpu=1000 * SLOTS)])
        for number in range(SLOTS + waiting):  # no two are alike
            task = job(f"{number:06}", group(cpu=1000, memory=10 + number % 2000), type="batch")
            job_submit(cluster=cluster, user=None, job=task)
        work_until_idle()
        before, costs = Totals.of(cluster_get(None, cluster.name)).decided, []
        for _ in range(ROUNDS):
            oldest = snapshot_of(cluster).occupancy("a").allocations[0]
            started = time.process_time()
            allocation_report(
                cluster=cluster, user=None, allocation_id=oldest.id, status="complete"
            )
            work_until_idle()
            costs.append(1000 * (time.process_time() - started))
        cluster = cluster_get(None, cluster.name)
        evaluations = Totals.of(cluster).decided - before
        trial.at_most(f"{waiting:,} wait: evaluations for a slot", evaluations / ROUNDS, 1)
        running = sorted(int(a.job.id) for a in snapshot_of(cluster).occupancy("a").allocations)
        in_order = running == list(range(ROUNDS, ROUNDS + SLOTS))
        trial.expect("every slot went to the oldest", in_order and not cluster_faults(cluster))
        return median(costs)

    few = milliseconds_for_a_slot(ROUNDS + 1)
    trial.note("cpu for a slot", few, "ms")
    many = milliseconds_for_a_slot(max(trial.size(2000), ROUNDS + 2))
    trial.at_most("cpu for a slot", many, 1.5 * few, "ms")
