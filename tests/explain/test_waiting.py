from schedweb.domain.job import Gang
from schedweb.explain.waiting import wakes_on
from tests.builders import cluster, constraint, distinct_hosts, group, job, node
from tests.explain.scenes import decided

A_NODE = "a node that suits it joins, changes or becomes ready"


def woken_by(waiter, *, with_record=True):
    simulation = cluster(node("a"))
    simulation.submit(job("other", group(memory=4000)))
    record, _ = decided(simulation, waiter)
    return wakes_on(simulation.snapshot.waiting[waiter.key], record if with_record else None)


def test_a_shortage_waits_for_that_resource():
    hungry = job("web", group(memory=5000))
    assert woken_by(hungry) == f"Memory is freed, or {A_NODE}."
    assert woken_by(hungry, with_record=False) == f"Room is freed, or {A_NODE}."


def test_an_unmatched_constraint_waits_only_for_a_node():
    assert woken_by(job(constraints=(constraint("meta.x", "=", "y"),))) == f"{A_NODE.capitalize()}."


def test_distinct_hosts_waits_for_its_own():
    apart = job("web", group(count=2, constraints=(distinct_hosts(),)))
    assert woken_by(apart) == f"One of its own allocations ends, or {A_NODE}."


def test_a_gang_also_waits_for_its_timeout():
    gang = job("web", group(count=2, memory=4000), gang=Gang("soft"))
    assert woken_by(gang).endswith("or its gang times out at 2027-01-15 08:15 UTC.")
