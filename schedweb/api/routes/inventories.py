"""Adding nodes from an inventory."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import FileField

from schedweb.advice.what_if.outcome import WhatIfOutcome
from schedweb.api.fields import Body, Query, Text
from schedweb.api.openapi import documented
from schedweb.api.views import ClusterView
from schedweb.api.wire import MULTIPART, JsonParser, is_upload
from schedweb.control import limits
from schedweb.control.access import Ability
from schedweb.control.selectors.node_plans import ImportPlan, inventory_preview, rehearsal_of
from schedweb.control.services import nodes
from schedweb.formats.inventory import Inventory, read_inventory


class Difference(Struct):
    field: str
    before: str
    after: str


class ImportedNode(Struct):
    id: str
    name: str
    differences: list[Difference]


class ImportedVolume(Struct):
    id: str
    namespace: str
    source: str
    added: bool
    differences: list[Difference]


class StoppedAllocation(Struct):
    id: str
    name: str
    node_id: str


class Import(Struct):
    """`stopped` no longer fit on their nodes. A preview's `rehearsal` says what comes of that."""

    summary: str
    added: list[ImportedNode]
    changed: list[ImportedNode]
    unchanged: int
    notes: list[str]
    stopped: list[StoppedAllocation]
    volumes: list[ImportedVolume]
    rehearsal: WhatIfOutcome | None = None

    @classmethod
    def of(cls, preview: ImportPlan) -> "Import":
        added = [ImportedNode(node.id, node.name, []) for node in preview.added]
        changed = [
            ImportedNode(node.id, node.name, [Difference(*each) for each in differences])
            for node, differences in preview.changed
        ]
        stopped = [StoppedAllocation(a.id, a.name, a.node_id) for a in preview.stopping]
        volumes = [
            ImportedVolume(v.id, v.namespace, v.source, is_new, [Difference(*d) for d in found])
            for v, _, is_new, found in preview.volume_changes
        ]
        notes = list(preview.notes)
        return cls(preview.summary, added, changed, preview.unchanged, notes, stopped, volumes)


_ENCODING = "That of a text file, such as Windows-1251. By default it is detected."


class InventoryOptions(Query):
    encoding = Text(default="", allow_blank=True, help_text=_ENCODING)


class InventoryUpload(Body):
    file = FileField(
        allow_empty_file=True,
        help_text="Node shapes in HCL, CSV, a workbook (.xlsx, .xls, .ods), or Nomad's JSON.",
    )
    encoding = Text(default="", allow_blank=True, help_text=_ENCODING)


_INVENTORY = {
    JsonParser.media_type: {
        "type": "array",
        "items": {"type": "object", "description": "A node, as Nomad's GET /v1/node/ID gives it."},
    },
    MULTIPART: InventoryUpload,
}


class InventoryView(ClusterView):
    parser_classes = [JsonParser, MultiPartParser]
    body_limit = limits.INVENTORY_BODY

    def reader(self) -> Callable[[], Inventory]:
        encoding = InventoryOptions.read(self.request.query_params)["encoding"]
        if not is_upload(self.request):
            return partial(read_inventory, self.request.body, encoding=encoding)
        given = InventoryUpload.read(self.request.data)
        return partial(
            read_inventory, given["file"].read(), given["file"].name, given["encoding"] or encoding
        )


class NodeImport(InventoryView):
    @documented("nodes_import", Import, body=_INVENTORY, query=InventoryOptions)
    def post(self, request: Request) -> Response:
        """Add or update nodes and volumes.

        A known one changes only in what the file states, and what no longer fits on a node is
        replaced. If any part is refused, nothing is imported.
        """
        read = self.reader()
        done = nodes.nodes_import(**self.caller, inventory=read())
        return Response(Import.of(done))


class NodeImportPreview(InventoryView):
    writing = Ability.READ

    @documented(
        "nodes_import_preview", Import, body=_INVENTORY, query=InventoryOptions, budgeted=True
    )
    def post(self, request: Request) -> Response:
        """Say what an import would add, change and stop."""
        found = inventory_preview(**self.caller, read=self.reader())
        answer = Import.of(found)
        if rehearsal := rehearsal_of(self.cluster, self.user, found.nodes, found.volumes):
            answer.rehearsal = rehearsal.outcome
            answer.notes += rehearsal.lines if rehearsal.problem else []
        return Response(answer)
