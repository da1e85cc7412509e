"""What the editor completes from: the job schema, and this cluster's own names and values."""

from itertools import islice

from django.http import JsonResponse

from schedweb.advice.checks import vocabulary
from schedweb.control.models import Cluster
from schedweb.control.store.snapshots import snapshot_of
from schedweb.hcl.functions import FUNCTION_NAMES
from schedweb.jobspec import outline
from schedweb.web.pages import Request, cluster_page

MOST_NAMES = 2000
MOST_VALUES = 200

_KINDS = (
    vocabulary.targets,
    vocabulary.datacenters,
    vocabulary.pools,
    vocabulary.drivers,
    vocabulary.devices,
    vocabulary.network_modes,
    vocabulary.host_networks,
)


@cluster_page(past=True)
def names(request: Request, cluster: Cluster) -> JsonResponse:
    nodes = snapshot_of(cluster).nodes
    known = {kind.__name__: list(islice(kind(nodes).items(), MOST_NAMES)) for kind in _KINDS}
    return JsonResponse({"schema": outline(), "functions": FUNCTION_NAMES, "cluster": known})


@cluster_page(past=True)
def values(request: Request, cluster: Cluster) -> JsonResponse:
    """The commonest values that contain `?typed=`: of `?target=meta.rack`, or of `?volume=csi`."""
    snapshot, target = snapshot_of(cluster), request.GET.get("target", "")
    known: vocabulary.Counts = {}
    if type := request.GET.get("volume"):
        sources = vocabulary.volume_sources(snapshot, type, request.GET.get("namespace", "default"))
        # `per_alloc` asks for data[0], data[1] and so on by the name data.
        stems = {source.removesuffix("[0]"): nodes for source, nodes in sources.items()}
        known = dict(sorted((stems | sources).items(), key=lambda pair: (-pair[1], pair[0])))
    elif target in vocabulary.targets(snapshot.nodes):
        known = vocabulary.values(snapshot.nodes, f"${{{target}}}")
    typed = request.GET.get("typed", "").lower()
    matching = (pair for pair in known.items() if typed in pair[0].lower())
    found = list(islice(matching, MOST_VALUES + 1))
    return JsonResponse({"values": found[:MOST_VALUES], "complete": len(found) <= MOST_VALUES})
