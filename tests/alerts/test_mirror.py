"""A night on a real Nomad."""

from dataclasses import replace

from schedweb.control.models import Alert
from schedweb.control.services import mirrors
from schedweb.formats.nomad import client
from schedweb.formats.nomad.connection import Connection
from tests.control.test_mirrors import NODES
from tests.mirroring import job_text, refresh_mirrors
from tests.nomad_server import nomad_server


def test_a_mirror_tells_of_what_goes_wrong_in_nomad_and_of_losing_it(night_of, db, monkeypatch):
    def titles():
        found = []
        for _ in range(2):
            refresh_mirrors()
            found += night.titles(40, step=40)
        return sorted(found)

    def overstated(self, route, get=client.NomadClient.get, **query):
        """Nodes look larger to us than to Nomad, as with a rule that we lack."""
        answer = get(self, route, **query)
        body = answer.body.replace(b'"MemoryMB":4096', b'"MemoryMB":9000')
        return replace(answer, body=body) if route.startswith("node/") else answer

    monkeypatch.setattr(client.NomadClient, "get", overstated)
    with nomad_server() as nomad:
        made = mirrors.mirror_create(user=None, name="prod", connection=Connection(nomad.address))
        night = night_of(made.cluster)
        nomad.register(NODES[0])
        nomad.run(job_text("web", 1, 500))
        assert titles() == []

        nomad.set_node_status(NODES[0].id, "down")
        assert titles() == ["prod: job web is short"]
        assert "when a went down and it lost 1 allocation" in Alert.objects.get().message
        assert Alert.objects.get().fix.startswith("Best tried fix for web: ")
        nomad.set_node_status(NODES[0].id, "ready")
        assert titles() == ["Resolved in prod: job web is short"]

        nomad.run(job_text("big", 1, 5000))
        assert titles() == ["prod: job big is short", "prod: schedweb and Nomad disagree about big"]
        assert '"memory" exhausted on 1 node' in Alert.objects.get(kind="disagreement").message
        nomad.call("PUT", f"deployment/fail/{nomad.call('GET', 'job/big/deployment')['ID']}", {})
        nomad.settle()
        assert "prod: the deployment of big failed" in titles()

        nomad.run(job_text("late", 1, 50_000))
        refresh_mirrors()
        assert night.passes(0) == []
    monkeypatch.setattr(client, "PAUSES", ())
    assert titles() + titles() == ["prod: the mirror is stale"]
    assert Alert.objects.get(object="late").state == "pending"  # it may have a place by now
