import numpy as np
import pytest
from msgspec.structs import replace

from schedweb.domain.job import Affinity, Constraint, DeviceRequest, Port, Task, VolumeRequest
from schedweb.domain.node import Address
from schedweb.engine.operations.decide import check_all_nodes, decide, plan
from schedweb.engine.placement.decision_context import OutOfTime
from schedweb.engine.placement.rules import rule_of
from schedweb.engine.placement.rules.base import shortfall
from schedweb.engine.placement.scores import contributions
from schedweb.engine.record import archive
from schedweb.engine.record.entries import Check
from schedweb.engine.state.change import Change
from tests.builders import (
    cluster,
    constraint,
    distinct_hosts,
    gpus,
    group,
    job,
    live,
    node,
    placed_on,
)


def three_nodes(**policy):
    return cluster(node("a"), node("b"), node("c"), **policy)


def failures(simulation, asked):
    """What the rules say of the first node."""
    (record,) = plan(simulation.snapshot, asked, simulation.now).record.groups
    return [(c.rule, rule_of(c).message(c, 0)) for c in record.failure or [] if c.failed[0]]


@pytest.mark.parametrize(
    ("on_job", "on_group", "placed"),
    [
        (None, "true", 3),
        (None, "false", 5),
        ("false", None, 5),
        ("true", "false", 3),
        ("0", "no", 3),
    ],
)
def test_distinct_hosts_on_three_nodes(on_job, on_group, placed):
    job_level, group_level = ((distinct_hosts(v),) if v else () for v in (on_job, on_group))
    simulation = three_nodes()
    simulation.submit(job("web", group(count=5, constraints=group_level), constraints=job_level))
    assert len(live(simulation, "web")) == placed


def test_the_ranking_has_every_fitting_node_with_nomads_score():
    simulation = cluster(node("a"), node("b", cpu=8000, memory=16384), node("tiny", memory=100))
    (record,) = simulation.submit(job("web", group(count=3, cpu=500, memory=256)))[0].record.groups
    assert record.ranking.rows.tolist() == [0, 1]
    assert record.ranking.scores[0] == pytest.approx(0.1775, abs=1e-4)
    third = record.choices[2]
    assert (third.row, third.score) == (0, pytest.approx(-0.1745, abs=1e-4))
    assert sum(contributions(record.terms, third.parts)) == pytest.approx(third.score)


def test_each_choice_says_what_decided_it():
    simulation = cluster(node("a"), node("b"))
    choices = simulation.submit(job("web", group(count=2)))[0].record.groups[0].choices
    assert [(c.row, c.runner_up, c.decided_by) for c in choices] == [
        (0, 1, "name"),
        (1, 0, "score"),
    ]


def test_the_random_strategy_is_seeded_and_respects_capacity():
    def outcome(seed):
        nodes = (node(f"n{i}", memory=600) for i in range(20))
        simulation = cluster(*nodes, node("full", memory=10), strategy="random", seed=seed)
        simulation.submit(job("web", group(count=6)))
        return placed_on(simulation, "web")

    assert outcome(1) == outcome(1) != outcome(2)
    assert "full" not in outcome(1) + outcome(2)


@pytest.mark.parametrize(
    ("machine", "asked", "rule", "message"),
    [
        ({"eligible": False}, {}, "ready", "is ineligible"),
        ({"pool": "gpu"}, {}, "pool", "is in pool gpu, not default"),
        ({"drivers": {"docker": False}}, {}, "driver", "driver docker is unhealthy"),
        (
            {"drivers": {}, "attributes": {"driver.docker": "2"}},
            {},
            "driver",
            'driver docker is off (driver.docker = "2")',
        ),
        (
            {"meta": {"tier": "db"}},
            {"constraints": (constraint("meta.tier", "=", "web"),)},
            "constraint",
            '${meta.tier} is "db"; wanted = "web"',
        ),
        ({}, {"network_mode": "bridge"}, "network", "has no network mode bridge; it has host"),
        (
            {"volumes": {"data": True}},
            {"volumes": (VolumeRequest("data", "data"),)},
            "volume",
            "host volume data is read-only",
        ),
        (
            {"reserved_ports": ((80, 90),)},
            {"ports": (Port("www", 80),)},
            "ports",
            "port 80 is reserved by the node",
        ),
        ({"cpu": 9000}, {"cores": 5}, "cores", "has 4 cores free, 5 wanted"),
        (
            {"reserved_memory": 8000},
            {},
            "memory",
            "108 MB short of memory: 192 MB free, 300 wanted",
        ),
    ],
)
def test_a_rule_describes_its_own_failure(machine, asked, rule, message):
    assert failures(cluster(node("n", **machine)), job("web", group(**asked))) == [(rule, message)]


def test_every_failed_rule_is_recorded_even_for_a_node_out_of_scope():
    simulation = cluster(node("n", datacenter="west", cpu=50, drivers={}))
    found = failures(simulation, job(datacenters=("e*t", "north")))
    assert [rule for rule, _ in found] == ["datacenter", "driver", "cpu"]


def test_a_failure_keeps_the_nearest_miss_and_who_holds_its_room():
    simulation = cluster(node("far", memory=500), node("near", memory=3000))
    simulation.submit(job("db", group(count=2, memory=1000)))
    (record,) = simulation.submit(job("web", group(memory=1200)))[0].record.groups
    nearest = record.near_misses[0]
    memory = next(check for check in record.failure if check.rule == "memory")
    assert (nearest.row, shortfall(memory, nearest.row)) == (1, 200)
    assert [(h.job.id, h.count, h.holds["memory"]) for h in nearest.holders] == [("db", 2, 2000)]


def test_lifecycle_tasks_take_their_peak():
    tasks = (
        Task("init", "docker", memory=1000, hook="prestart"),
        Task("proxy", "docker", memory=500, hook="prestart", sidecar=True),
        Task("main", "docker", memory=200),
        Task("clean", "docker", memory=1400, hook="poststop"),
    )
    simulation = three_nodes()
    simulation.submit(job("web", group(tasks=tasks)))
    assert live(simulation, "web")[0].resources.memory == 1500


def test_dynamic_ports_avoid_the_reserved_and_the_taken():
    simulation = cluster(node("n", dynamic_ports=(100, 104), reserved_ports=((101, 101),)))
    simulation.submit(job("fixed", group(ports=(Port("www", 103),))))
    simulation.submit(job("web", group(count=4, ports=(Port("http"),))))
    assert sorted(a.resources.ports[0].value for a in live(simulation, "web")) == [100, 102, 104]


def test_a_port_is_exclusive_on_an_address_and_not_on_a_node():
    ports = (Port("in", 443), Port("out", 443, host_network="public"))
    apart = node("apart", addresses=(Address("10.0.0.1"), Address("10.0.0.2", "public")))
    alias = node("alias", addresses=(Address("10.0.0.3"), Address("10.0.0.3", "public")))
    simulation = cluster(apart, alias)
    simulation.submit(job("web", group(count=2, ports=ports)))
    assert placed_on(simulation, "web") == ["apart"]


def test_devices_are_matched_across_units_and_the_liked_model_goes_first():
    models = (
        gpus(1, "K80", memory="12 GiB"),
        gpus(1, memory="16 GiB"),
        gpus(1, "A100", memory="40 GiB"),
    )
    large = Constraint("${device.attr.memory}", ">=", "16000 MiB")
    request = DeviceRequest("nvidia/gpu", 1, (large,), (Affinity("${device.model}", "=", "A100"),))
    simulation = cluster(node("n", devices=models))
    simulation.submit(job("train", group(count=3, devices=(request,))))
    given = [a.resources.devices for a in live(simulation, "train")]
    assert given == [[("nvidia/gpu/A100", "A100-0")], [("nvidia/gpu/T4", "T4-0")]]


def test_a_device_named_by_its_id_is_the_one_given():
    request = DeviceRequest("gpu", 1, (Constraint("${device.ids}", "set_contains", "T4-2"),))
    simulation = cluster(node("n", devices=(gpus(4),)))
    simulation.submit(job("train", group(count=2, devices=(request,))))
    assert [a.resources.devices for a in live(simulation, "train")] == [[("nvidia/gpu/T4", "T4-2")]]


def test_each_index_finds_its_own_volume():
    simulation = cluster(
        node("a", volumes={"data[1]": False}), node("b", volumes={"data[0]": False})
    )
    simulation.submit(
        job("db", group(count=3, volumes=(VolumeRequest("data", "data", per_alloc=True),)))
    )
    assert [a.node_id for a in live(simulation, "db")] == ["b", "a"]


def test_namespaces_keep_jobs_of_one_name_apart():
    simulation = cluster(node("n"))
    web = job("web", constraints=(distinct_hosts(),))
    simulation.submit(web)
    assert len(simulation.submit(replace(web, namespace="staging"))[0].placements) == 1


def test_a_survey_places_nothing_and_ranks_for_one_more():
    simulation = three_nodes()
    web = job("web", group(count=2, constraints=(distinct_hosts(),)))
    simulation.submit(web)
    (record,) = check_all_nodes(simulation.snapshot, web, simulation.now).groups
    assert (record.ranking.rows.tolist(), record.choices) == ([2], [])


def test_a_record_stays_true_after_the_cluster_has_moved_on():
    simulation = cluster(node("n", meta={"tier": "db"}))
    asked = job("web", group(constraints=(constraint("meta.tier", "=", "web"),)))
    packed = archive.pack(simulation.submit(asked)[0].record)
    simulation.apply(Change.of(node("n", meta={"tier": "web"})))
    (record,) = archive.unpack(packed.data, packed.blobs.__getitem__).groups
    assert [check.labels[0] for check in record.failure if check.failed[0]] == ["db"]
    assert archive.digests(packed.data) == set(packed.blobs)


def test_a_failure_that_repeats_the_first_checks_is_stored_once_however_many_nodes():
    record = cluster(node("only")).submit(job("web"))[0].record
    amounts = np.random.default_rng(0).integers(0, 1 << 32, 200_000)
    (group,) = record.groups
    group.checks = [Check("cpu", amounts < 0, amounts=amounts)]
    once = len(archive.pack(record).data)
    group.failure = group.checks
    packed = archive.pack(record)
    assert len(packed.data) < 1.05 * once
    (stored,) = archive.unpack(packed.data, packed.blobs.__getitem__).groups
    assert (stored.failure[0].amounts == amounts).all()


def test_a_decision_gives_up_at_its_deadline():
    simulation = three_nodes()
    with pytest.raises(OutOfTime):
        decide(simulation.snapshot, job(), simulation.now, deadline=0)


def test_tight_pairs_work_that_wants_cpu_with_work_that_wants_memory():
    simulation = three_nodes(strategy="tight")
    simulation.submit(job("compute", group(count=2, cpu=2000, memory=500)))
    simulation.submit(job("cache", group(count=2, cpu=500, memory=6000)))
    assert placed_on(simulation, "compute") == placed_on(simulation, "cache") == ["a", "b"]


def test_tight_keeps_ordinary_work_off_the_gpu_node_and_an_empty_node_whole():
    simulation = cluster(node("a-gpu", devices=(gpus(4),)), node("b"), node("c"), strategy="tight")
    simulation.submit(job("web", group(count=3, cpu=1000, memory=2048)))
    assert placed_on(simulation, "web") == ["b", "b", "b"]
