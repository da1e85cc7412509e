"""Namespaces, and what and how much their jobs may use."""

from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import ListField

from schedweb.api.fields import Body, Number, Text, Whole
from schedweb.api.openapi import documented
from schedweb.api.views import ClusterView
from schedweb.control.access import Ability
from schedweb.control.selectors.clusters import cluster_get
from schedweb.control.selectors.namespaces import NamespaceUse, namespace_uses
from schedweb.control.services.namespaces import namespace_apply
from schedweb.domain import namespace as domain
from schedweb.domain.job import MAX_AMOUNT
from schedweb.formats.nomad.namespaces import capability


class Capabilities(Struct):
    enabled_task_drivers: tuple[str, ...]
    disabled_task_drivers: tuple[str, ...]
    enabled_network_modes: tuple[str, ...]
    disabled_network_modes: tuple[str, ...]


class Quota(Struct):
    cpu: int | None
    memory: int | None
    gpus: int | None


class Usage(Struct):
    cpu: int
    memory: int
    gpus: int


class Namespace(Struct):
    """`used` counts reservations too. `share` is its largest part of any of the cluster's
    resources, and `due` the part that its weight gives it among the namespaces with work.
    """

    name: str
    description: str
    capabilities: Capabilities
    default_pool: str
    allowed_pools: tuple[str, ...] | None
    denied_pools: tuple[str, ...]
    nomad_quota: str
    weight: float
    quota: Quota
    used: Usage
    share: float
    due: float

    @classmethod
    def of(cls, use: NamespaceUse) -> "Namespace":
        value = use.namespace
        drivers, modes = value.drivers, value.network_modes
        return cls(
            value.name,
            value.description,
            Capabilities(drivers.allowed or (), drivers.denied, modes.allowed or (), modes.denied),
            value.default_pool,
            value.pools.allowed,
            value.pools.denied,
            value.nomad_quota,
            value.weight,
            Quota(value.quota.cpu, value.quota.memory, value.quota.gpus),
            Usage(*use.used),
            use.standing.share,
            use.standing.due,
        )


def _names(help_text: str) -> ListField:
    return ListField(child=Text(128), max_length=100, default=list, help_text=help_text)


class NewCapabilities(Body):
    enabled_task_drivers = _names("If there are any, jobs may use no others.")
    disabled_task_drivers = _names("Refused, even if enabled.")
    enabled_network_modes = _names("If there are any, jobs may use no others.")
    disabled_network_modes = _names("Refused, even if enabled.")


class NewQuota(Body):
    cpu = Whole(0, MAX_AMOUNT, required=False, allow_null=True, help_text="MHz.")
    memory = Whole(0, MAX_AMOUNT, required=False, allow_null=True, help_text="MB.")
    gpus = Whole(0, MAX_AMOUNT, required=False, allow_null=True)


class NewNamespace(Body):
    name = Text(128)
    description = Text(256, required=False, allow_blank=True)
    capabilities = NewCapabilities(required=False)
    weight = Number(required=False, help_text="Its claim under fair share. The default is 1.")
    quota = NewQuota(
        required=False, allow_null=True, help_text="All its limits. One that is left out is lifted."
    )


class NamespaceList(ClusterView):
    writing = Ability.CONFIGURE

    @documented("namespace_list", list[Namespace])
    def get(self, request: Request) -> Response:
        """List namespaces by name, with those that exist only because a job names them."""
        return self.page(list(namespace_uses(self.cluster).values()), Namespace.of)

    @documented("namespace_apply", Namespace, status=201, body=NewNamespace)
    def post(self, request: Request) -> Response:
        """Declare a namespace.

        If it is declared already, the fields that are given change. A mirror takes only `quota`,
        as a budget, and `weight`.
        """
        fields = dict(NewNamespace.read(request.data))
        if (can := fields.pop("capabilities", None)) is not None:
            for field, noun in (("drivers", "task_drivers"), ("network_modes", "network_modes")):
                fields[field] = capability(can[f"enabled_{noun}"], can[f"disabled_{noun}"])
        if "quota" in fields:
            fields["quota"] = domain.Quota(**fields["quota"] or {})
        namespace = namespace_apply(**self.caller, name=fields.pop("name"), fields=fields)
        uses = namespace_uses(cluster_get(self.user, self.cluster.name))
        return Response(Namespace.of(uses[namespace.name]), 201)
