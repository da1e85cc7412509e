import pytest

from schedweb.domain.job import Gang
from schedweb.engine.lifecycle import jobs
from schedweb.engine.operations.decide import plan
from schedweb.explain.fates import fate_of, predicted_fates
from schedweb.explain.preemption import no_eviction, preemption_at, preemption_of, preemptions
from schedweb.explain.summary import summary
from tests.builders import NOW, cluster, constraint, group, job, key, node
from tests.explain.scenes import decided, reserve

URGENT = job("urgent", group(memory=4000), priority=80)


def evicting_cluster(*nodes):
    return cluster(*nodes, preempt=("system", "service"))


def fill(simulation, id, on, priority, memory=8000, **fields):
    pinned = (constraint("node.unique.name", "=", on),)
    simulation.submit(
        job(id, group(memory=memory, **fields), priority=priority, constraints=pinned)
    )


def test_the_account_says_what_was_short_who_went_and_who_was_spared():
    simulation = evicting_cluster(node("a", memory=10_000))
    fill(simulation, "driver", "a", 5, 4000, originator=True)
    fill(simulation, "worker", "a", 15, 4000)
    fill(simulation, "peer", "a", 75, 500)
    fill(simulation, "tiny", "a", 20, 100)
    record, app = decided(simulation, URGENT)
    (account,) = preemptions(record, app)
    assert summary(record) == "urgent.app: 1 of 1 placed. Evicts 1 allocation of lower priority."
    assert account.text == (
        "urgent.app[0] (priority 80) lacked 2,600 MB of memory on a, and evicts worker.app[0]."
    )
    assert [victim.text for victim in account.victims] == ["Evicted: it frees 4,000 MB of memory."]
    assert {resident.job: resident.text for resident in account.spared} == {
        "driver": "Spared: it is its application's originator, "
        "so it goes only after everything ordinary.",
        "tiny": "Spared: enough was freed without it.",
        "peer": "Spared: its priority, 75, is not far enough below 80.",
    }
    assert account.why_node == "a was the only node where eviction could make room."
    assert preemption_at(record, app, 0) == account
    assert preemption_of(record, account.victims[0].allocation_id) == account
    assert preemption_of(record, account.spared[0].allocation_id) is None


def test_an_originator_that_does_go_was_the_last_resort():
    simulation = evicting_cluster(node("a"))
    fill(simulation, "driver", "a", 5, originator=True)
    (account,) = preemptions(*decided(simulation, URGENT))
    assert account.victims[0].text.endswith(
        "It is an application's originator, but all who go before it were not enough."
    )


@pytest.mark.parametrize(
    ("on_b", "why"),
    [
        ({"originator": True}, "an application's originator; a loses an ordinary allocation."),
        ({"priority": 30}, "work of priority 30; a loses work of priority 20."),
        ({"count": 8, "memory": 1000}, "4 allocations; a loses 1 allocation."),
        ({"memory": 8100}, "8,100 MB of memory; a loses 100 MHz of cpu and 8,000 MB of memory."),
        ({}, "b would have cost the same; a comes first by name."),
    ],
)
def test_it_says_why_this_node_and_not_the_runner_up(on_b, why):
    simulation = evicting_cluster(node("a"), node("b"))
    fill(simulation, "one", "a", 20)
    fill(simulation, "two", "b", **{"priority": 20} | on_b)
    (account,) = preemptions(*decided(simulation, URGENT))
    assert (account.node, account.runner_up) == ("a", "b")
    assert account.why_node.endswith(why)


def test_a_system_job_needs_the_node_itself():
    simulation = cluster(node("a"))
    fill(simulation, "low", "a", 20)
    (account,) = preemptions(*decided(simulation, job("agent", type="system")))
    assert account.why_node == "A system job needs a itself, so no other node would do."


@pytest.mark.parametrize(
    ("residents", "expected"),
    [
        ([(75, 8000)], "the allocation on that node has priority above 70."),
        ([(75, 4000), (90, 4000)], "the 2 allocations on that node have priority above 70."),
        (
            [(75, 7000), (20, 1000)],
            "only 1 of the 2 allocations on that node has priority 70 or less, "
            "which would free too little.",
        ),
    ],
)
def test_priority_that_is_too_high_to_evict(residents, expected):
    simulation = evicting_cluster(node("a"))
    for priority, memory in residents:
        fill(simulation, f"p{priority}", "a", priority, memory)
    assert no_eviction(*decided(simulation, URGENT)) == f"Eviction would not help: {expected}"


def test_the_other_reasons_for_evicting_nobody():
    def why(simulation, submitted=URGENT):
        return no_eviction(*decided(simulation, submitted))

    assert why(cluster(node("a", memory=100))).endswith("switched off for service jobs.")
    assert why(evicting_cluster(node("a", drivers={}))).endswith("for a reason other than room.")
    small = evicting_cluster(node("a", memory=1000))
    assert why(small).endswith("there is nothing to evict on that node.")
    fill(small, "low", "a", 20, 500)
    assert why(small).endswith("evicting the allocation on that node would free too little.")
    gang = job("gang", group(count=2, memory=900), priority=80, gang=Gang("hard"))
    assert why(small, gang).endswith("the whole gang would still not fit.")
    record = reserve(small)
    assert no_eviction(record, record.groups[0]).endswith("reservations never evict.")
    assert why(evicting_cluster(node("a"))) == ""


def test_a_dry_run_foresees_where_its_victims_go():
    simulation = evicting_cluster(node("a"), node("small", memory=3500, datacenter="other"))
    simulation.submit(job("mover", group(memory=3000), priority=20, datacenters=("dc1",)))
    simulation.submit(job("mover", group(memory=3000), priority=20))
    fill(simulation, "stuck", "a", 20, 5000)
    before = simulation.snapshot
    decision = plan(before, job("urgent", group(memory=8000), priority=80), NOW)
    record = decision.record
    (account,) = preemptions(record, record.groups[0], predicted_fates(before, decision, NOW))
    assert {victim.job: victim.fate.text for victim in account.victims} == {
        "mover": "Replaced on small.",
        "stuck": "Now waits for room.",
    }


def test_a_victim_whose_job_was_stopped_is_gone():
    simulation = evicting_cluster(node("a"))
    fill(simulation, "low", "a", 20)
    (victim,) = simulation.submit(URGENT)[0].victims
    simulation.apply(jobs.stop(simulation.snapshot, key("low"), NOW))
    assert fate_of(simulation.snapshot, victim, None).state == "gone"
