"""Forecasts: each purchase is then really made, and the growth and losses really happen."""

import itertools
import math
import random

import msgspec
import pytest
from msgspec.structs import replace

from schedweb.advice.capacity.removable import removable
from schedweb.advice.forecast.answer import ForecastQuestion, forecast
from schedweb.advice.forecast.trend import DAY, Usage, pool_trend
from schedweb.advice.fork import Fork
from schedweb.advice.margin import Margin
from schedweb.domain.errors import Refused
from schedweb.domain.job import DeviceRequest, UpdatePolicy
from schedweb.domain.reservation import Reservation
from schedweb.engine.lifecycle import deployments, jobs, nodes, reservations
from schedweb.engine.operations.simulation import Simulation
from schedweb.formats.inventory import read_inventory
from schedweb.formats.inventory.quantities import price
from tests.builders import NOW, cluster, constraint, distinct_hosts, gpus, group, job, key, node

SHAPES = "name,cpu,memory,price\nsmall,4 GHz,4 GiB,6\nlarge,8 GHz,8 GiB,10\n"


def ask(simulation, shapes="", **question):
    offered = read_inventory(shapes.encode()) if shapes else None
    return forecast(Fork.at_rest(simulation.snapshot, NOW), ForecastQuestion(**question), offered)


def bought(answer):
    return {each.shape: each.count for each in answer.add}


def full(count=8, **fields):
    """One node of 8 GiB, with `count` allocations of 1 GiB wanted."""
    simulation = cluster(node("a", **fields))
    simulation.submit(job("web", group(count=count, memory=1024)))
    return simulation


def random_cluster(seed):
    chance = random.Random(seed)
    made = []
    for number in range(chance.randint(4, 9)):
        size, pool = chance.choice([1, 2]), "batch" if number % 3 == 0 else "default"
        meta = {"rack": f"r{number % chance.randint(2, 3)}", "price": str(3 + 4 * size)}
        made.append(node(f"n{number}", cpu=4000 * size, memory=8192 * size, pool=pool, meta=meta))
    simulation = cluster(*made, preempt=("service",) * (seed % 2))
    simulation.submit(job("agent", group(memory=256), type="system", pool="all", priority=90))
    for number in range(chance.randint(2, 6)):
        asked = group(
            count=chance.randint(1, 7),
            cpu=chance.choice([100, 700, 1500]),
            memory=chance.choice([300, 1500, 3500]),
            constraints=(distinct_hosts(),) * (chance.random() < 0.3),
            update=UpdatePolicy() if chance.random() < 0.5 else None,
        )
        where = {"pool": chance.choice(["default", "batch"]), "priority": chance.choice([30, 70])}
        simulation.submit(job(f"job{number}", asked, **where))
    return simulation


def with_purchase(simulation, answer):
    real = Simulation(simulation.snapshot, NOW + 1)
    wanted = [(a.like, rack) for a in answer.add for rack, n in a.places.items() for _ in range(n)]
    for number, (like, rack) in enumerate(wanted, 1):
        model = simulation.snapshot.node(like)
        new = replace(model, id=f"new-{number}", name=f"new-{number}", meta={"rack": rack})
        real.apply(nodes.register(real.snapshot, [new], real.now))
    real.run()
    return real


def grow(real, percent):
    for each in [each for each in real.snapshot.jobs.values() if not each.is_system]:
        count = math.ceil(each.groups[0].count * (100 + percent) / 100)
        grown = replace(each, groups=(replace(each.groups[0], count=count),))
        real.apply(jobs.submit(real.snapshot, grown, real.now))
    real.run()


def stranded_by_a_rack(real):
    for rack in {each.meta["rack"] for each in real.snapshot.nodes}:
        trial = Simulation(real.snapshot, NOW + 2)
        for each in [each for each in real.snapshot.nodes if each.meta["rack"] == rack]:
            trial.apply(nodes.set_status(trial.snapshot, each.id, "down", trial.now))
        trial.run()
        if trial.snapshot.waiting:
            return rack
    return None


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.slow
def test_the_purchase_places_everything(seed):
    simulation, percent = random_cluster(seed), [30, 100][seed % 2]
    answer = ask(simulation, grow=percent, survive="rack" if seed % 3 else "")
    assert answer.places_all
    assert answer.at_least_cost <= answer.cost
    assert msgspec.to_builtins(answer)["at_least_nodes"] <= answer.nodes
    real = with_purchase(simulation, answer)
    grow(real, percent)
    assert not real.snapshot.waiting
    assert seed % 3 == 0 or stranded_by_a_rack(real) is None


@pytest.mark.parametrize("wanted", [9, 12, 13, 17, 20, 21, 29])
def test_a_mix_of_shapes_is_the_cheapest_that_holds_the_work(wanted):
    answer = ask(full(wanted), SHAPES)
    mixes = itertools.product(range(7), repeat=2)
    cheapest = min(6 * s + 10 * n for s, n in mixes if 8 + 4 * s + 8 * n >= wanted)
    assert answer.at_least_cost <= answer.cost == cheapest


def test_counts_are_rounded_up_exactly_and_only_in_the_chosen_namespaces():
    simulation = cluster(node("a"))
    simulation.submit(job("ten", group(count=10, memory=10), namespace="ml"))
    simulation.submit(job("one", group(memory=10, scaling=(1, 1)), namespace="ml"))
    simulation.submit(job("other", group(count=10, memory=10)))
    answer = ask(simulation, grow=30, namespaces=("ml",))
    assert (answer.allocations, answer.allocations_grown) == (11, 15)
    assert answer.summary == "Nothing needs buying: there is room for 30% growth of ml."
    with pytest.raises(Refused, match='Did you mean "default"'):
        ask(simulation, grow=30, namespaces=("defualt",))


def test_a_cluster_in_one_rack_needs_another():
    answer = ask(full(meta={"rack": "r1", "price": "$1,200.50/month"}), survive="rack")
    assert [(each.count, each.places) for each in answer.add] == [(1, {"new-dc1": 1})]
    assert answer.summary.endswith("1,200.50. No purchase is cheaper. It takes a new rack in dc1.")


def test_no_new_rack_is_asked_for_where_a_present_one_will_do():
    sizes = {"r1": 8192, "r2": 8200}  # so that neither rack has the other's like
    simulation = cluster(*(node(r, memory=size, meta={"rack": r}) for r, size in sizes.items()))
    simulation.submit(job("web", group(count=12, memory=1024)))
    answer = ask(simulation, SHAPES, survive="rack")
    assert sorted(rack for each in answer.add for rack in each.places) == ["r1", "r2"]


def test_the_summary_has_each_pool_and_names_a_missing_price():
    simulation = cluster(node("a", meta={"price": "10"}), node("b", pool="batch"))
    simulation.submit(job("web", group(count=9, memory=1024)))
    simulation.submit(job("etl", group(count=17, memory=1024), pool="batch"))
    assert ask(simulation).summary.endswith(
        "By pool: 2 in batch and 1 in default for 10.00."
        " The cost is not known, for want of a price for b."
    )


def test_a_shape_from_a_file_takes_the_labels_of_its_pool_but_no_devices():
    simulation = cluster(node("g", pool="gpu", meta={"tier": "ml"}, devices=(gpus(1),)))
    where = {"pool": "gpu", "constraints": (constraint("meta.tier", "=", "ml"),)}
    simulation.submit(job("etl", group(count=8, memory=1000), **where))
    simulation.submit(job("train", group(memory=1, devices=(DeviceRequest("gpu"),)), **where))
    answer = ask(simulation, SHAPES, grow=50)
    assert [(a.shape, a.count, a.pool, a.like) for a in answer.add] == [("small", 1, "gpu", "g")]
    assert [each.shortage.name for each in answer.left] == ["train.app"]
    assert not answer.places_all


def test_a_reservation_is_bought_for_when_a_rack_is_lost():
    simulation = cluster(*(node(rack, meta={"rack": rack}) for rack in ("r1", "r2")))
    held = Reservation("upgrade", cpu=100, memory=7000, count=2)
    simulation.apply(reservations.create(simulation.snapshot, held, NOW))
    simulation.run()
    answer = ask(simulation, survive="rack")
    assert (answer.places_all, answer.add[0].places) == (True, {"r1": 1, "r2": 1})


def test_growth_behind_a_paused_rollout_is_bought_for_too():
    simulation = cluster(node("a"), mode="reported")
    simulation.submit(job("web", group(count=8, memory=1024, update=UpdatePolicy())))
    simulation.apply(deployments.pause(simulation.snapshot, key("web"), True))
    answer = ask(simulation, grow=100)
    assert (bought(answer), answer.cost, answer.places_all) == ({"a": 1}, None, True)


def test_todays_cost_is_shared_out_whole():
    simulation = cluster(node("a", meta={"price": "100"}), node("b", meta={"price": "soon"}))
    only_a = {"constraints": (constraint("node.unique.name", "=", "a"),)}
    simulation.submit(job("web", group(cpu=2000, memory=2048), **only_a))
    simulation.submit(job("etl", group(cpu=1000, memory=2048), namespace="ml", **only_a))
    answer = ask(simulation)
    today = answer.today
    assert [(each.job, each.cost) for each in today.jobs] == [("web", 37.5), ("etl", 25)]
    assert [(n.namespace, n.cost) for n in today.namespaces] == [("default", 37.5), ("ml", 25)]
    assert (today.total, today.idle, today.unpriced_nodes) == (100, 37.5, 1)
    assert '"soon" is not a price' in answer.notes[0]


@pytest.mark.parametrize(
    ("text", "amount"),
    [("0.192", 0.192), ("0,192 €", 0.192), ("$1,200", 1200), ("1 200,50 EUR per month", 1200.5)],
)
def test_prices_are_read_as_people_write_them(text, amount):
    assert price(text).amount == amount


@pytest.mark.parametrize("text", ["1,200", "1.200 €", "-5", "free"])
def test_an_unclear_price_in_a_file_is_refused(text):
    with pytest.raises(Refused, match='The price of the shape "small"'):
        ask(full(), f'name,cpu,memory,price\nsmall,4 GHz,4 GiB,"{text}"\n')


@pytest.mark.parametrize(
    ("first", "second", "kind"), [("$150/month", "$0.5/hour", "period"), ("$9", "¥8", "currency")]
)
def test_prices_in_different_units_are_never_compared(first, second, kind):
    with pytest.raises(Refused, match=f'shape "b": .* has another {kind}'):
        ask(full(), f"name,cpu,memory,price\na,4 GHz,4 GiB,{first}\nb,4 GHz,4 GiB,{second}\n")


def test_a_cloud_machine_has_the_price_of_the_shape_named_as_its_type():
    simulation = full(1, memory=3812, attributes={"platform.aws.instance-type": "small"})
    assert ask(simulation, SHAPES).today.total == 6


def test_a_node_priced_in_another_period_is_left_out_of_todays_cost():
    labels = ["$1/hour", "100 USD per month", "$100/mo", "$100/mo", "100"]
    answer = ask(cluster(*(node(f"n{n}", meta={"price": text}) for n, text in enumerate(labels))))
    assert (answer.today.total, answer.today.unpriced_nodes) == (400, 1)
    assert '"$1/hour" has another period than "$100/mo"' in answer.notes[0]


@pytest.mark.parametrize(
    "header",
    [
        "Shape,CPU,Memory,Price (EUR),Cost center",
        "name,cpu,memory,monthly_cost,shape",
        "name,cpu,memory,Price,Cost per hour",
    ],
)
def test_a_file_of_shapes_may_have_a_price_list_s_headings(header):
    answer = ask(full(9), f"{header}\nsmall,4 GHz,4 GiB,6,7\n")
    assert (bought(answer), answer.cost) == ({"small": 1}, 6)


def test_a_point_in_a_price_is_not_guessed_at_where_commas_are_decimal():
    with pytest.raises(Refused, match=r"row 2.*could be 1\.15 or 1150"):
        ask(full(), "name;cpu;memory;price\nsmall;4 GHz;4 GiB;1.150\n")
    assert ask(full(9), "name;cpu;memory;price\nsmall;4 GHz;4 GiB;0.192\n").cost == 0.192


def test_nodes_that_could_go_keep_a_standby_datacenter_when_asked():
    simulation = cluster(*(node(f"{dc}{n}", datacenter=dc) for dc in "ew" for n in range(3)))
    simulation.submit(job("web", group(count=2, memory=5000)))
    rest = Fork.at_rest(simulation.snapshot, NOW)
    assert "nothing is left of datacenter w" in removable(rest).summary
    kept = removable(rest, margin=Margin(survive="datacenter"))
    assert sorted(each.datacenter for each in kept.nodes) == ["e", "w"]
    assert kept.needed[-1].reason == "Leaves short if datacenter e is lost: web.app by 1."
    assert removable(rest, margin=Margin(grow=50, survive="datacenter")).nodes == []


def trend(levels, hours=24):
    history = [
        Usage(NOW + n * hours * 3600, {"memory": level}, {"memory": 100})
        for n, level in enumerate(levels)
    ]
    return pool_trend("default", history, NOW + len(levels) * hours * 3600)


def test_a_pool_fills_at_the_rate_of_its_daily_peaks():
    found = trend([5, 50, 5, 55, 5, 60, 5, 65], hours=12)
    assert (found.resource, found.fills_at) == ("memory", NOW + (4 + 7) * DAY)
    assert found.summary.endswith("all of its memory is allocated in about 7 days.")


@pytest.mark.parametrize(
    ("levels", "words"),
    [
        ([10, 90], "Not known until"),
        ([50, 50, 50], "has not grown"),
        ([10, 80, 15, 70, 20, 60], "no steady trend"),
    ],
)
def test_no_date_is_given_without_a_trend(levels, words):
    found = trend(levels)
    assert found.fills_at is None
    assert words in found.summary
