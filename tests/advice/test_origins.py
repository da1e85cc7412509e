import pytest
from msgspec.structs import replace

from schedweb.advice.origins.tracing import trace
from schedweb.advice.origins.values import Step
from schedweb.advice.origins.wording import origin_text
from schedweb.domain.reservation import Reservation
from schedweb.engine import Change, OutOfTime, Simulation, allocations, jobs, nodes, reservations
from tests.builders import cluster, constraint, group, job, key, live, node


class Night(Simulation):
    """Keeps its steps. It starts at 08:00 UTC, and each action takes five minutes."""

    def __init__(self, *machines, **policy):
        start = cluster(*machines, **{"preempt": ("system", "service")} | policy)
        super().__init__(start.snapshot, start.now)
        self.forget()

    def forget(self):
        self.start, self.started_at, self.steps = self.snapshot, self.now, []

    def apply(self, change):
        whole = super().apply(change)
        self.steps.append(Step(self.now, "", whole))
        return whole

    def do(self, operation, *arguments, after=300):
        self.now += after
        self.apply(operation(self.snapshot, *arguments, self.now))
        self.run()

    def lose(self, *names):
        for at, name in enumerate(names):
            self.do(nodes.set_status, name, "down", after=10 if at else 300)

    def as_one_step(self, count):
        """As a mirror sees what happened between two refreshes."""
        whole = Change.combined(step.change for step in self.steps[count:])
        self.steps[count:] = [Step(self.now, "", whole)]

    def origin(self, id):
        found = trace(self.start, self.started_at, self.steps, [key(id)], self.now)
        return next(found, None)

    def told(self, id):
        return origin_text(self.origin(id))


def large(id, count, memory=8000, **fields):
    """Each allocation fills a node."""
    return job(id, group(count=count, memory=memory), **fields)


def night(names="abc", **policy):
    return Night(*map(node, names), **policy)


def test_an_eviction_is_traced_to_the_evictor_and_to_the_nodes_that_went_before():
    past = Night(*map(node, "abcde"), node("small", memory=1000))
    past.do(jobs.submit, large("web", 2))
    past.lose("c", "d", "e", "small")
    past.do(jobs.submit, large("checkout", 2, priority=80))
    assert past.told("web") == (
        "Short since 08:15 UTC, when checkout v0 (priority 80) evicted 2;"
        " 3 nodes that could take them went down at 08:10 UTC (c, d and e)."
    )
    assert past.origin("checkout") is None


def test_nodes_that_came_back_or_never_suited_are_not_blamed():
    past = Night(node("a"), node("b"), node("far", datacenter="dc2"))
    past.do(jobs.submit, large("web", 1, datacenters=("dc1",)))
    past.lose("b", "far")
    past.do(nodes.set_status, "b", "ready")
    past.do(jobs.submit, large("checkout", 2, priority=80, datacenters=("dc1",)))
    assert past.origin("web").obstacles == ()


def test_a_loss_names_the_job_that_took_the_spare_room():
    past = night()
    past.do(jobs.submit, large("web", 2))
    past.do(jobs.submit, large("reports", 1))
    past.lose("a")
    assert past.told("web") == (
        "Short since 08:15 UTC, when a went down and it lost 1 allocation;"
        " reports v0 (priority 50), submitted at 08:10 UTC, holds room that it needs."
    )


def test_work_that_had_to_wait_is_not_said_to_have_taken_room_when_it_asked():
    past = night("ab")
    past.do(jobs.submit, large("web", 2))
    past.do(jobs.submit, large("reports", 2, priority=55))
    past.lose("a", "b")
    past.do(nodes.register, [node("c"), node("d")])
    assert past.told("web") == (
        "Short since 08:15 UTC, when a and b went down and it lost 2 allocations;"
        " reports v0 (priority 55), submitted at 08:10 UTC, holds room that it needs."
    )


def test_only_the_present_spell_counts_and_later_changes_follow():
    past = night()
    past.do(jobs.submit, large("web", 3))
    past.lose("a")
    past.do(nodes.set_status, "a", "ready")
    past.do(jobs.scale, key("web"), "app", 5)
    past.lose("b", "c")
    assert past.told("web") == (
        "Short since 08:20 UTC, when it was scaled up by 2 (v1);"
        " then, at 08:25 UTC, b and c went down and it lost 2 allocations."
    )


def test_two_changes_in_one_refresh_are_not_told_as_one_cause():
    past = night("ab")
    past.do(jobs.submit, large("web", 2))
    seen = len(past.steps)
    past.lose("a")
    past.do(jobs.scale, key("web"), "app", 3, after=1)
    past.as_one_step(seen)
    origin = past.origin("web")
    assert (origin.basis, [c.kind for c in origin.changes]) == ("several", ["scaled", "node-down"])
    assert origin_text(origin).endswith("No single change is the cause.")


def test_a_change_is_not_the_single_cause_if_the_job_was_bound_to_be_short_before():
    past = night("ab")
    past.do(jobs.submit, large("web", 2))
    past.apply(Change.of(replace(past.snapshot.node("a"), status="down")))  # not yet evaluated
    past.do(jobs.scale, key("web"), "app", 3)
    assert past.origin("web").basis == "several"


def test_a_job_that_was_short_before_the_history_says_so():
    past = night("a")
    past.do(jobs.submit, large("web", 2))
    past.forget()
    past.lose("a")
    assert past.told("web") == (
        "Short since before the history begins, at 08:05 UTC;"
        " then, at 08:10 UTC, a went down and it lost 1 allocation."
    )


def test_an_import_is_not_the_cause_of_what_it_brings():
    source, past = night("a"), night("")
    source.do(jobs.submit, large("web", 2))
    past.apply(Change.combined([Change.of(node("a")), *(step.change for step in source.steps)]))
    assert past.origin("web").basis == "before-history"


def test_an_update_that_does_not_fit_is_the_cause():
    past = night("ab")
    past.do(jobs.submit, large("web", 2))
    past.do(jobs.submit, large("web", 2, memory=9000))
    assert past.told("web") == "Short since 08:10 UTC, when it was updated (v1)."


def test_a_drain_and_a_changed_attribute_are_named():
    past = Night(*(node(name, meta={"tier": "web"}) for name in "ab"))
    past.do(jobs.submit, large("web", 1, constraints=(constraint("meta.tier", "=", "web"),)))
    past.do(nodes.register, [node("b", meta={"tier": "db"})])
    past.do(nodes.register, [node("b", meta={"tier": "db", "noise": "1"})])
    past.do(lambda snapshot, now: nodes.drain(snapshot, "a", now, 0))
    assert past.told("web") == (
        "Short since 08:20 UTC, when the drain of a stopped 1;"
        " 1 node that could take it changed meta.tier at 08:10 UTC (b)."
    )


def test_a_reservation_and_a_setting_can_be_in_the_way():
    past = night("ab")
    past.do(jobs.submit, large("cheap", 1, priority=10))
    past.now += 7200
    past.do(reservations.create, Reservation("upgrade", cpu=100, memory=8000))
    past.do(lambda snapshot, now: Change(replace(snapshot.policy, preempt=())))
    past.do(jobs.submit, large("web", 2))
    assert past.told("web") == (
        "Short since 10:20 UTC, when it was submitted (v0);"
        " reservation upgrade, made at 10:10 UTC, holds room for 1 of them;"
        " a change to the setting preempt shut 1 of them out at 10:15 UTC."
    )


def test_a_failure_is_the_cause_while_it_is_not_replaced():
    past = night("a")
    past.do(jobs.submit, job("web"))
    past.do(allocations.report, key("web"), live(past, "web")[0].id, "failed")
    assert past.told("web") == "Short since 08:10 UTC, when 1 allocation failed on a."


def test_a_system_job_is_short_of_a_new_node_and_of_an_evicted_allocation():
    past = night("a")
    past.do(jobs.submit, large("agent", 1, memory=4000, type="system"))
    past.do(nodes.register, [node("small", memory=1000)])
    assert (
        past.told("agent") == "Short since 08:10 UTC, when small became ready with no room for it."
    )
    past.do(nodes.remove, "small")
    past.do(jobs.submit, large("urgent", 1, priority=90))
    assert past.told("agent") == "Short since 08:20 UTC, when urgent v0 (priority 90) evicted 1."


def test_tracing_stops_at_its_deadline():
    past = night("a")
    past.do(jobs.submit, large("web", 2))
    with pytest.raises(OutOfTime):
        list(trace(past.start, past.started_at, past.steps, [key("web")], past.now, deadline=0))
