"""Namespaces, and what their jobs may use."""

from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import ListField

from schedweb.api.fields import Body, Text
from schedweb.api.openapi import documented
from schedweb.api.views import ClusterView
from schedweb.control.access import Ability
from schedweb.control.services.namespaces import namespace_apply
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain import namespace as domain
from schedweb.formats.nomad.namespaces import capability


class Capabilities(Struct):
    enabled_task_drivers: tuple[str, ...]
    disabled_task_drivers: tuple[str, ...]
    enabled_network_modes: tuple[str, ...]
    disabled_network_modes: tuple[str, ...]


class Namespace(Struct):
    name: str
    description: str
    capabilities: Capabilities
    default_pool: str
    allowed_pools: tuple[str, ...] | None
    denied_pools: tuple[str, ...]
    nomad_quota: str

    @classmethod
    def of(cls, value: domain.Namespace) -> "Namespace":
        drivers, modes = value.drivers, value.network_modes
        return cls(
            value.name,
            value.description,
            Capabilities(drivers.allowed or (), drivers.denied, modes.allowed or (), modes.denied),
            value.default_pool,
            value.pools.allowed,
            value.pools.denied,
            value.nomad_quota,
        )


def _names(help_text: str) -> ListField:
    return ListField(child=Text(128), max_length=100, default=list, help_text=help_text)


class NewCapabilities(Body):
    enabled_task_drivers = _names("If there are any, jobs may use no others.")
    disabled_task_drivers = _names("Refused, even if enabled.")
    enabled_network_modes = _names("If there are any, jobs may use no others.")
    disabled_network_modes = _names("Refused, even if enabled.")


class NewNamespace(Body):
    name = Text(128)
    description = Text(256, required=False, allow_blank=True)
    capabilities = NewCapabilities(required=False)


class NamespaceList(ClusterView):
    writing = Ability.CONFIGURE

    @documented("namespace_list", list[Namespace])
    def get(self, request: Request) -> Response:
        """List namespaces by name, with those that exist only because a job names them."""
        found = snapshot_of(self.cluster).all_namespaces.values()
        return self.page([each for each in found if self.cluster.shows(each.name)], Namespace.of)

    @documented("namespace_apply", Namespace, status=201, body=NewNamespace)
    def post(self, request: Request) -> Response:
        """Declare a namespace.

        If it is declared already, the fields that are given change.
        """
        fields = dict(NewNamespace.read(request.data))
        if (can := fields.pop("capabilities", None)) is not None:
            for field, noun in (("drivers", "task_drivers"), ("network_modes", "network_modes")):
                fields[field] = capability(can[f"enabled_{noun}"], can[f"disabled_{noun}"])
        namespace = namespace_apply(**self.caller, name=fields.pop("name"), fields=fields)
        return Response(Namespace.of(namespace), 201)
