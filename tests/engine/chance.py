"""Seeded random nodes, jobs and events."""

import random
from contextlib import suppress

from schedweb.domain.errors import Refused
from schedweb.domain.job import (
    Affinity,
    DeviceRequest,
    Gang,
    Port,
    ReschedulePolicy,
    Spread,
    SpreadTarget,
    UpdatePolicy,
)
from schedweb.domain.reservation import Owner, Reservation
from schedweb.engine.lifecycle import allocations, deployments, jobs, nodes, reservations
from schedweb.engine.operations.moves import decide_move
from tests.builders import constraint, distinct_hosts, gpus, group, job, node

RACKS = ["r1", "r2", "r3"]
TYPES = {"a": "service", "b": "service", "c": "service", "d": "batch", "e": "batch", "f": "system"}


class Chance(random.Random):
    def maybe(self, probability, *things):
        return things if self.random() < probability else ()

    def node(self, name):
        return node(
            name,
            cpu=self.choice([2000, 4000, 8000]),
            memory=self.choice([2048, 4096, 8192]),
            disk=self.choice([1500, 100_000]),
            reserved_memory=self.choice([0, 256]),
            datacenter=self.choice(["east", "west"]),
            meta={"rack": self.choice(RACKS)} if self.random() < 0.9 else {},
            max_allocs=self.choice([0, 0, 0, 3]),
            dynamic_ports=(20_000, self.choice([20_002, 20_100])),
            devices=self.maybe(0.5, gpus(self.randint(1, 4))),
            drivers={"docker": self.random() < 0.95},
        )

    def group(self, name="app", count=None, scored=True, **fields):
        rack, operator = self.choice(RACKS), self.choice(["=", "!=", ">="])
        targets = self.maybe(0.5, SpreadTarget(rack, self.choice([30, 100])))
        liking = Affinity("${meta.rack}", "=", rack, self.choice([-50, 80]))
        return group(
            name,
            self.randint(1, 7) if count is None else count,
            cpu=self.choice([100, 500, 1500]),
            memory=self.choice([128, 700, 2000]),
            cores=self.choice([0, 0, 0, 0, 1, 2]),
            devices=self.maybe(0.2, DeviceRequest("gpu", self.randint(1, 2))),
            ports=self.maybe(0.2, Port("www", 80)) + self.maybe(0.3, Port("http")),
            constraints=self.maybe(0.25, constraint("meta.rack", operator, rack))
            + self.maybe(0.25, distinct_hosts(self.choice(["true", "false"])))
            + self.maybe(0.15, constraint("meta.rack", "distinct_property", self.choice("123"))),
            affinities=self.maybe(0.3 * scored, liking),
            spreads=self.maybe(0.3 * scored, Spread("${meta.rack}", targets=targets)),
            **fields,
        )

    def job(self, id):
        kind = TYPES[id]
        system = kind == "system"
        update = UpdatePolicy(self.randint(1, 3), canary=self.choice([0, 0, 1]), auto_revert=True)
        groups = [
            self.group(
                name,
                1 if system else None,
                scored=not system,
                update=update if kind != "batch" and self.random() < 0.7 else None,
                reschedule=None if system else ReschedulePolicy(),
                originator=name == "app" and self.random() < 0.3,
                preemptible=self.random() < 0.8,
            )
            for name in ["app", *self.maybe(0.3, "side")]
        ]
        return job(
            id,
            *groups,
            type=kind,
            priority=self.choice([10, 30, 50, 55, 90]),
            datacenters=self.choice([("*",), ("*",), ("ea*",)]),
            gang=Gang(self.choice(["hard", "soft"]), 100) if id == "e" else None,
        )

    def reservation(self, name, now):
        return Reservation(
            name,
            cpu=self.choice([500, 2000]),
            memory=self.choice([512, 2048]),
            count=self.randint(1, 3),
            devices=self.maybe(0.2, DeviceRequest("gpu")),
            owners=(Owner(self.choice("abd")),),
            allocate_once=self.random() < 0.5,
            expires_at=now + 500,
        )

    def event(self, simulation):
        self.request(simulation)
        simulation.advance(self.choice([1, 1, 1, 70]))

    def request(self, simulation):
        """Do one thing that an operator or a machine might do."""
        s, now = simulation.snapshot, simulation.now
        name, key = f"n{self.randrange(8)}", job(self.choice(list(TYPES))).key
        present = sorted(a.id for a in s.allocations_of(key).values() if not a.ended)
        some, status = self.choice(present or [""]), self.choice(["failed", "complete"])
        events = [
            *[lambda: jobs.submit(s, self.job(key.id), now)] * 6,
            *[lambda: nodes.register(s, [self.node(name)] if not s.nodes.get(name) else [], now)]
            * 2,
            lambda: jobs.scale(s, key, "app", self.randint(0, 6), now),
            lambda: self.choice([jobs.stop(s, key, now), jobs.purge(s, key)]),
            lambda: nodes.set_status(s, name, self.choice(["down", "ready", "ready"]), now),
            lambda: nodes.set_eligibility(s, name, self.random() < 0.7),
            lambda: nodes.drain(s, name, now, self.choice([0, 60])),
            lambda: nodes.remove(s, name, now),
            lambda: allocations.report(s, key, some, status, now),
            lambda: decide_move(s, key, some, name, now, str(self.random())).change,
            lambda: deployments.promote(s, key),
            lambda: reservations.create(s, self.reservation(f"r{self.randrange(3)}", now), now),
            lambda: reservations.release(s, f"r{self.randrange(3)}"),
        ]
        with suppress(Refused):
            simulation.apply(self.choice(events)())


def act_as_machines(simulation):
    """Report, until there is nothing new, that what is wanted runs and the rest has ended."""
    while True:
        everything = [a for own in simulation.snapshot.allocations.values() for a in own.values()]
        news = [a for a in everything if not a.ended and (not a.live or a.healthy is None)]
        if not news:
            return
        for a in news:
            status = "running" if a.live else "complete"
            simulation.apply(
                allocations.report(simulation.snapshot, a.job, a.id, status, simulation.now)
            )
        simulation.run()
