"""What the pages say of a node that has fallen silent in a cluster of our own."""

from schedweb.control.models import Allocation
from schedweb.control.services.jobs import job_submit
from schedweb.control.write.transaction import cluster_write
from schedweb.domain.job import Source
from schedweb.engine import Change, nodes
from schedweb.formats.inventory import read_inventory
from schedweb.jobspec import read_job
from tests.mirroring import job_text


def test_an_unknown_allocation_may_still_run(cluster, viewer, client_of, work):
    (node,) = read_inventory(b"name,cpu,memory\na,4000,4096").nodes
    with cluster_write(cluster, None) as write:
        write.apply(Change.of(node))
    block = 'disconnect {\nlost_after = "1h"\nreplace = false\n}\ncount'
    job = read_job(Source(job_text("db", 1, 100).replace("count", block))).job
    job_submit(cluster=cluster, user=None, job=job)
    work()
    with cluster_write(cluster, None) as write:
        write.apply(nodes.set_status(write.snapshot, node.id, "disconnected", write.now))
    work()

    client, id = client_of(viewer), Allocation.objects.get().allocation_id
    shown = client.get(f"/c/main/allocations/{id}/").text
    assert "It may still run there" in shown
    assert "says not to replace it" in shown
    assert "Counts as lost" not in shown
    assert "may still run" in client.get(f"/c/main/nodes/{node.id}/").text
    assert "1 unknown" in client.get("/c/main/jobs/default/db/").text
    assert id in client.get("/c/main/allocations/?status=unknown").text
