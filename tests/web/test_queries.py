"""How many queries each page takes, which must not depend on how much there is to show."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from schedweb.control.models import Allocation
from schedweb.control.selectors import shortfalls
from schedweb.control.services import origins
from schedweb.control.services.clusters import cluster_create, cluster_update
from schedweb.control.services.reservations import reservation_create
from schedweb.domain.reservation import Reservation
from tests.builders import constraint, group, job, node
from tests.storage import add_database

QUERIES = {
    "/clusters/": 5,
    "/tokens/": 4,
    "/audit/": 5,
    "": 10,
    "map/": 6,
    "map/?colour=job:low.app": 6,
    "queue/": 7,
    "events/": 9,
    "settings/": 6,
    "search/?q=n": 9,
    "jobs/": 7,
    "jobs/default/low/": 13,
    "jobs/default/low/allocations/": 10,
    "jobs/default/low/evaluations/": 10,
    "jobs/default/low/events/": 10,
    "jobs/default/low/nodes/": 8,
    "jobs/default/low/nodes/?node=n0": 8,
    "jobs/default/low/versions/": 12,
    "jobs/default/agent/": 13,
    "nodes/": 6,
    "nodes/n0/": 9,
    "evaluations/": 8,
    "evaluations/{evicting}/": 12,
    "evaluations/{evicting}/why-not/?node=n0": 9,
    "allocations/": 8,
    "allocations/{victim}/": 14,
    "allocations/{evictor}/": 12,
    "volumes/": 5,
    "volumes/default/data~5B0~5D/": 6,
    "jobs/default/db/": 14,
    "reservations/": 7,
    "reservations/r0/": 11,
}


def fill(driver, size):
    """Of everything, more for a larger size: with evictions, and work that waits."""
    driver.call(cluster_update, settings={"preempt": ["service"]})
    driver.add(*(node(f"n{at}", datacenter=f"dc{at % 7}") for at in range(2 * size)))
    add_database(driver, size)
    driver.submit(job("agent", type="system"))
    driver.run(job("low", group(count=2 * size, memory=6000), priority=10))
    evicting = driver.run(job("high", group(count=size, memory=6000), priority=90))
    for at in range(size):
        driver.submit(job(f"stuck-n{at}", constraints=(constraint("meta.rack", "=", str(at)),)))
        driver.call(reservation_create, reservation=Reservation(f"r{at}", 100, 9000))
    driver.work()
    victim = Allocation.objects.filter(cluster=driver.row, desired="evict").first().value
    return {"evicting": evicting.evaluation_id, "victim": victim.id, "evictor": victim.evicted_by}


def counts(client, name, ids):
    counted = {}
    for page in ("", "jobs/default/low/", "jobs/default/agent/", "jobs/default/db/"):
        client.get(f"/c/{name}/{page}")  # causes are traced once, in a bounded replay
    for page in QUERIES:
        url = page if page.startswith("/") else f"/c/{name}/{page.format(**ids)}"
        with CaptureQueriesContext(connection) as queries:
            assert client.get(url).status_code == 200
        counted[page] = sum(query["sql"].lstrip().startswith("SELECT") for query in queries)
    return counted


def test_each_page_takes_so_many_queries_whatever_the_size(
    main, drive, client_of, admin, monkeypatch
):
    for limit in ("PROCESSOR_SECONDS", "WALL_SECONDS"):  # past them a page reads stored records
        monkeypatch.setattr(shortfalls, limit, 60)
    monkeypatch.setattr(origins, "PAGE_SECONDS", 60)
    client = client_of(admin)
    assert counts(client, "main", fill(main, 1)) == QUERIES
    large = drive(cluster_create(user=None, name="large"))
    fewer = {"": 9, "events/": 7}  # none of its latest events has differences to read
    assert counts(client, "large", fill(large, 30)) == QUERIES | fewer
