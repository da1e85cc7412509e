"""Adding nodes from an inventory."""

from msgspec import Struct
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import FileField

from schedweb.api.fields import Body
from schedweb.api.openapi import documented
from schedweb.api.views import ClusterView
from schedweb.api.wire import MULTIPART, JsonParser, is_upload
from schedweb.control import limits
from schedweb.control.access import Ability
from schedweb.control.services import nodes
from schedweb.formats.inventory import Inventory, Preview, read_inventory


class Difference(Struct):
    field: str
    before: str
    after: str


class ImportedNode(Struct):
    id: str
    name: str
    differences: list[Difference]


class Import(Struct):
    summary: str
    added: list[ImportedNode]
    changed: list[ImportedNode]
    unchanged: int
    notes: list[str]

    @classmethod
    def of(cls, preview: Preview) -> "Import":
        added = [ImportedNode(node.id, node.name, []) for node in preview.added]
        changed = [
            ImportedNode(node.id, node.name, [Difference(*each) for each in differences])
            for node, differences in preview.changed
        ]
        return cls(preview.summary, added, changed, preview.unchanged, list(preview.notes))


class InventoryUpload(Body):
    file = FileField(allow_empty_file=True, help_text="Node shapes in HCL, CSV, or Nomad's JSON.")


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

    def inventory(self) -> Inventory:
        if not is_upload(self.request):
            return read_inventory(self.request.body)
        file = InventoryUpload.read(self.request.data)["file"]
        return read_inventory(file.read(), file.name)


class NodeImport(InventoryView):
    @documented("nodes_import", Import, body=_INVENTORY)
    def post(self, request: Request) -> Response:
        """Add or update nodes.

        A known node keeps its drain and eligibility. If any part is refused, nothing is imported.
        """
        done = nodes.nodes_import(**self.caller, inventory=self.inventory())
        return Response(Import.of(done))


class NodeImportPreview(InventoryView):
    writing = Ability.READ

    @documented("nodes_import_preview", Import, body=_INVENTORY, budgeted=True)
    def post(self, request: Request) -> Response:
        """Say what an import would add and change."""
        with limits.planning(self.user):
            inventory = self.inventory()
            found = nodes.nodes_preview(**self.caller, inventory=inventory)
        return Response(Import.of(found))
