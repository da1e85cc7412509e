"""Heartbeats cost the same with 66 clusters in use as with one."""

from benchmarks import fleet
from benchmarks.limits.trial import Trial
from schedweb.formats.nomad.node_documents import node_document

CLUSTERS = 66
ROUNDS = 5


def run(trial: Trial) -> None:
    api, nodes = trial.serve().api, fleet.nodes(trial.size(200))
    documents = [node_document(node) for node in nodes]
    clusters = [f"/api/v1/clusters/c{number}/" for number in range(CLUSTERS)]
    for number, cluster in enumerate(clusters):
        settings = {"name": f"c{number}", "mode": "reported", "heartbeat_ttl": 600}
        api.post("/api/v1/clusters/", json=settings)
        api.post(f"{cluster}nodes/import/", json=documents)

    def milliseconds_each(in_turn: list[str]) -> float:
        before = trial.cpu_seconds()
        for cluster in in_turn * ROUNDS:
            api.post(f"{cluster}nodes/{nodes[0].id}/heartbeat/")
        return 1000 * (trial.cpu_seconds() - before) / (len(in_turn) * ROUNDS)

    # The least of three, since a periodic task over all the clusters may fall into any one.
    tries = [
        (milliseconds_each(clusters[:1] * CLUSTERS), milliseconds_each(clusters)) for _ in range(3)
    ]
    of_one, of_each = map(min, zip(*tries, strict=True))
    trial.note("cpu for a heartbeat, all to one cluster", of_one, "ms")
    trial.at_most("to each cluster in turn", of_each, 1.5 * of_one, "ms")
