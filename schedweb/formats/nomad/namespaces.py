"""Nomad's namespaces and node pools, in and out."""

from collections.abc import Sequence
from typing import Literal

from schedweb.domain.namespace import Namespace, NodePool, Permitted
from schedweb.formats.nomad.wire import Document, Wire

_BUILT_IN_POOLS = {"all": "Every node of the cluster.", "default": "Nodes that name no pool."}


class _Capabilities(Wire):
    EnabledTaskDrivers: list[str] | None = None
    DisabledTaskDrivers: list[str] | None = None
    EnabledNetworkModes: list[str] | None = None
    DisabledNetworkModes: list[str] | None = None


class _Pools(Wire):
    Default: str | None = None
    Allowed: tuple[str, ...] | None = None  # an empty list allows only the default
    Denied: tuple[str, ...] | None = None


class _Scheduler(Wire):
    SchedulerAlgorithm: Literal["binpack", "spread", ""] | None = None
    MemoryOversubscriptionEnabled: bool | None = None


class Named(Wire):
    Name: str
    Description: str | None = None
    Meta: dict[str, str] | None = None


class NamespaceEntry(Named):
    Quota: str | None = None
    Capabilities: _Capabilities | None = None
    NodePoolConfiguration: _Pools | None = None

    def value(self) -> Namespace:
        can, pools = self.Capabilities or _Capabilities(), self.NodePoolConfiguration or _Pools()
        return Namespace(
            self.Name,
            self.Description or "",
            self.Meta or {},
            drivers=capability(can.EnabledTaskDrivers, can.DisabledTaskDrivers),
            network_modes=capability(can.EnabledNetworkModes, can.DisabledNetworkModes),
            pools=Permitted(pools.Allowed, pools.Denied or ()),
            default_pool=pools.Default or "default",
            nomad_quota=self.Quota or "",
        )


class PoolEntry(Named):
    SchedulerConfiguration: _Scheduler | None = None

    def value(self) -> NodePool:
        scheduler = self.SchedulerConfiguration or _Scheduler()
        return NodePool(
            self.Name,
            self.Description or "",
            self.Meta or {},
            strategy=scheduler.SchedulerAlgorithm or None,
            oversubscribe_memory=scheduler.MemoryOversubscriptionEnabled,
        )


def capability(enabled: Sequence[str] | None, disabled: Sequence[str] | None) -> Permitted:
    """An empty list of what is enabled allows everything."""
    return Permitted(tuple(enabled) if enabled else None, tuple(disabled or ()))


def namespace_document(namespace: Namespace) -> Document:
    drivers, modes, pools = namespace.drivers, namespace.network_modes, namespace.pools
    capabilities = {
        "EnabledTaskDrivers": drivers.allowed,
        "DisabledTaskDrivers": drivers.denied or None,
        "EnabledNetworkModes": modes.allowed,
        "DisabledNetworkModes": modes.denied or None,
    }
    limits_pools = pools != Permitted() or namespace.default_pool != "default"
    configuration = {
        "Default": namespace.default_pool,
        "Allowed": pools.allowed,
        "Denied": pools.denied or None,
    }
    return {
        "Name": namespace.name,
        "Description": namespace.description,
        "Meta": namespace.meta or None,
        "Quota": namespace.nomad_quota,
        "Capabilities": capabilities if any(capabilities.values()) else None,
        "NodePoolConfiguration": configuration if limits_pools else None,
    }


def pool_document(pool: NodePool) -> Document:
    scheduler = {
        "SchedulerAlgorithm": pool.strategy or "",
        "MemoryOversubscriptionEnabled": pool.oversubscribe_memory,
    }
    has_own = pool.strategy or pool.oversubscribe_memory is not None
    return {
        "Name": pool.name,
        "Description": pool.description or _BUILT_IN_POOLS.get(pool.name, ""),
        "Meta": pool.meta or None,
        "SchedulerConfiguration": scheduler if has_own else None,
    }
