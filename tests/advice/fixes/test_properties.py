"""On random clusters, every fix does what it says, and a number could not be one step nearer."""

import copy
import re
from collections import Counter

import msgspec
import pytest

from schedweb.domain.reservation import Reservation
from schedweb.engine.lifecycle import reservations
from schedweb.jobspec import job_document
from tests.advice.fixes.applying import fixed, read, rolled_out, search, where, with_changes
from tests.builders import cluster
from tests.engine.chance import RACKS, Chance

SEEDS = 24
STEPS = {"cpu": 1, "memory": 1, "disk": 1, "cores": 1, "devices": 1, "count": 1, "priority": -1}


def lived_in(chance):
    preempt = chance.choice([("system",), ("system", "service", "batch")])
    strategy = chance.choice(["binpack", "spread", "tight"])
    simulation = cluster(
        *(chance.node(f"n{n}") for n in range(6)), preempt=preempt, strategy=strategy
    )
    for _ in range(12):
        chance.event(simulation)
    return simulation


def task_text(chance, name):
    resources = [
        chance.choice(["", "cpu = 500", "cpu = 3000", "cores = 2"]),
        chance.choice(["", "memory = 700", "memory = 3000", "memory = 9000"]),
        *chance.maybe(0.1, 'device "gpu" {\ncount = 3\n}'),
    ]
    block = "resources {\n" + "\n".join(resources) + "\n}" if any(resources) else ""
    return f'task "{name}" {{ # the {name} task\ndriver = "docker"\n{block}\n}}'


def group_text(chance, name, kind):
    parts = [
        *chance.maybe(kind != "system", f"count = {chance.randint(1, 7)}"),
        *chance.maybe(0.3, where("${meta.rack}", chance.choice(RACKS), chance.choice(["=", "!="]))),
        *chance.maybe(0.1, where("${meta.rakc}", "r1")),
        *chance.maybe(0.2, "constraint {\ndistinct_hosts = true\n}"),
        *chance.maybe(0.1, 'constraint {\ndistinct_property = "${meta.rack}"\n}'),
        *chance.maybe(0.2, 'network {\nport "www" { static = 80 }\n}'),
        *chance.maybe(0.15, "ephemeral_disk {\nsize = 60000\n}"),
        *chance.maybe(0.2 * (kind == "service"), "update {\ncanary = 1\n}"),
        *(task_text(chance, task) for task in ["main", *chance.maybe(0.25, "side")]),
    ]
    return f'group "{name}" {{\n' + "\n".join(parts) + "\n}"


def job_text(chance, kind):
    parts = [
        f'type = "{kind}" # never changes',
        *chance.maybe(0.3, f'datacenters = ["{chance.choice(["east", "west", "eats"])}"]'),
        *chance.maybe(0.4 * (kind == "batch"), 'meta {\nschedweb_gang = "hard"\n}'),
        *(group_text(chance, name, kind) for name in ["web", *chance.maybe(0.25, "db")]),
    ]
    text = 'job "stuck" {\n' + "\n".join(parts) + "\n}\n"
    if chance.random() < 0.2:
        return msgspec.json.format(msgspec.json.encode(job_document(read(text)))).decode()
    return text.replace("\n", chance.choice(["\n", "\r\n"]))


def one_step_nearer(fix):
    """The fix's text, for each number that it sets, with that number a step nearer the original."""
    numbers = re.findall(r" = (\d+)", fix.change)
    for added in (line for line in fix.diff if line.sign == "+"):
        for number in set(numbers) & set(re.findall(r"(?:= |: )(\d+)", added.text)):
            lines = fix.hcl.split("\n")
            nearer = str(int(number) + STEPS[fix.kind])
            lines[added.line - 1] = lines[added.line - 1].replace(number, nearer)
            yield "\n".join(lines)


@pytest.mark.slow
def test_fixes_to_jobs_place_what_they_promise_and_are_tight():
    offered, tightened = Counter(), 0
    for seed in range(SEEDS * 2):
        chance = Chance(seed)
        simulation = lived_in(chance)
        kind = chance.choice(["service", "service", "batch", "system"])
        for _ in range(chance.randrange(2)):  # so that the fix is an update
            simulation.submit(read(job_text(chance, kind)))
        job = read(job_text(chance, kind))
        if chance.random() < 0.5:
            simulation.submit(job)
        untouched = copy.deepcopy(simulation.snapshot)
        found = search(simulation, job)
        assert simulation.snapshot == untouched, seed
        assert found.complete
        assert found.fits == (rolled_out(simulation, job) is not None), seed
        for fix in found.fixes:
            offered[fix.kind] += 1
            about = seed, fix.summary
            assert rolled_out(simulation, fixed(job, fix), fix.what_if) == fix.places, about
            if fix.hcl:
                assert fix.hcl.count("#") == job.source.text.count("#"), about
                assert fix.hcl.count("\r") in (0, fix.hcl.count("\n")), about
            if fix.kind in STEPS:
                nearer = list(one_step_nearer(fix))
                assert nearer, about
                assert all(rolled_out(simulation, read(text)) is None for text in nearer), about
                tightened += 1
            if fix.kind == "add_nodes" and (first := fix.what_if[0]).get("count"):
                fewer = [first | {"count": first["count"] - 1}, *fix.what_if[1:]]
                assert rolled_out(simulation, job, fewer) is None, about
    assert len(offered) >= 8, offered
    assert tightened >= 10


@pytest.mark.slow
def test_fixes_to_reservations_hold_what_they_promise():
    offered = Counter()
    for seed in range(SEEDS):
        chance = Chance(seed)
        simulation = lived_in(chance)
        sizes = chance.choice([500, 5000]), chance.choice([512, 5000, 9000])
        wanted = Reservation("stuck", *sizes, chance.randint(1, 8), distinct_hosts=seed % 2 == 0)
        simulation.apply(reservations.create(simulation.snapshot, wanted, simulation.now))
        simulation.run()
        for fix in search(simulation, simulation.snapshot.reservations["stuck"]).fixes:
            offered[fix.kind] += 1
            after = with_changes(simulation, fix.what_if)
            if fix.reservation:
                after.apply(reservations.release(after.snapshot, "stuck"))
                after.run()
                anew = msgspec.convert(msgspec.to_builtins(wanted) | fix.reservation, Reservation)
                after.apply(reservations.create(after.snapshot, anew, after.now))
                after.run()
            held = after.snapshot.reservations["stuck"]
            assert (held.phase, len(held.holds)) == ("available", fix.places), (seed, fix.summary)
    assert {"memory", "cpu", "count", "add_nodes", "combined"} <= offered.keys()
