"""Advice on a mirror of a real Nomad server on loopback."""

from schedweb.advice.what_if.changes import AddNodes, DrainNodes
from schedweb.control.models import Cluster
from schedweb.control.selectors.evaluations import evaluation_latest
from schedweb.control.services.fixes import evaluation_fixes
from schedweb.control.services.mirror_refresh import mirror_import
from schedweb.control.services.what_ifs import what_if_preview
from schedweb.control.store.snapshots import snapshot_of
from schedweb.formats.nomad.connection import Connection
from tests.builders import key
from tests.control.test_mirrors import NODES, live
from tests.mirroring import job_text
from tests.nomad_server import nomad_server
from tests.support import eventually


def test_a_mirror_has_fixes_and_what_ifs(db):
    with nomad_server() as nomad:
        nomad.register(*NODES[:2])
        nomad.run(job_text("web", 3, 3000))

        def mirrored():
            mirror_import(name="prod", connection=Connection(nomad.address), interval=30)
            return len(live(snapshot_of(Cluster.objects.get(name="prod")), "web")) == 2

        eventually(mirrored)
    asker = {"cluster": Cluster.objects.get(name="prod"), "user": None}
    found = evaluation_fixes(**asker, evaluation=evaluation_latest(asker["cluster"], key("web")))
    fixes = {fix.kind: fix for fix in found.fixes}
    assert fixes["count"].hcl == job_text("web", 2, 3000)
    assert fixes["add_nodes"].change == "add 1 node like a"

    assert len(what_if_preview(**asker, steps=[DrainNodes(nodes=("a",))]).stranded) == 1
    outcome = what_if_preview(
        **asker, steps=[AddNodes(like="a", count=2), DrainNodes(nodes=("a",))]
    )
    assert (len(outcome.placed), len(outcome.moved), outcome.safe) == (1, 1, True)
    assert Cluster.objects.get(name="prod").index == asker["cluster"].index
