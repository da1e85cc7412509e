"""A mirror that first reads Nomad in the middle of a rollout."""

from schedweb.control.services.clusters import cluster_fork
from schedweb.control.services.mirrors import mirror_create
from schedweb.control.services.nodes import node_remove
from schedweb.formats.nomad.connection import Connection
from tests.builders import key
from tests.control.test_mirrors import NODES
from tests.mirroring import job_text, refresh_mirrors
from tests.nomad_server import nomad_server


def test_what_its_fork_loses_returns_in_the_version_that_it_ran(db, drive):
    with nomad_server() as nomad:
        nomad.register(*NODES[:3])
        for memory in (3000, 3001):
            nomad.run(job_text("web", 1, memory).replace("count", "update { canary = 1 }\ncount"))
        mirror = drive(mirror_create(user=None, name="prod", connection=Connection(nomad.address)))
        refresh_mirrors()
    fork = drive(mirror.call(cluster_fork, name="copy"))
    assert fork.snapshot.job(key("web")).version == 1
    (old,) = (allocation for allocation in fork.live("web") if not allocation.canary)
    fork.call(node_remove, node_id=old.node_id)
    fork.work()
    assert sorted(allocation.version for allocation in fork.live("web")) == [0, 1]
