"""Small clusters that several of these tests explain."""

from schedweb.domain.reservation import Reservation
from schedweb.engine.lifecycle import reservations
from tests.builders import cluster, constraint, group, job, node

WEB_TIER = constraint("meta.tier", "=", "web")


def decided(simulation, submitted):
    """Submit a job, and give the record of its first decision with that record's first group."""
    record = simulation.submit(submitted)[0].record
    return record, record.groups[0]


def reserve(simulation, name="spare", **fields):
    reservation = Reservation(name, **{"cpu": 100, "memory": 1000} | fields)
    simulation.apply(reservations.create(simulation.snapshot, reservation, simulation.now))
    return simulation.run()[0].record


def mixed_cluster(**policy):
    """Seven nodes, of which three are web nodes in the east, with 5,000, 3,584 and 2,000 MB."""
    east, web = {"datacenter": "east"}, {"meta": {"tier": "web"}}
    return cluster(
        node("web-1", memory=5000, **east, **web),
        node("web-2", memory=2000, **east, **web),
        node("web-3", memory=3584, **east, **web),
        node("db-1", meta={"tier": "db"}, **east),
        node("db-2", meta={"tier": "db"}, memory=1000, **east),
        node("bare-1", **east),
        node("west-1", datacenter="west", memory=1000, **web),
        **policy,
    )


def api(count=2, **fields):
    web = group("web", count, memory=4096, constraints=(WEB_TIER,))
    return job("api", web, datacenters=("east",), **fields)
