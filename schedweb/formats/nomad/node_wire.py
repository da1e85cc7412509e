"""The parts of Nomad's node document that are read."""

from datetime import datetime
from typing import Literal

from schedweb.domain.node import NodeStatus
from schedweb.formats.nomad.wire import (
    Amount,
    PortNumber,
    Wire,
)


class Processor(Wire):
    CpuShares: Amount | None = None
    TotalCpuCores: Amount | None = None
    ReservableCpuCores: list[Amount] | None = None
    ReservedCpuCores: list[Amount] | None = None


class Core(Wire):
    ID: Amount = 0
    Disable: bool | None = None
    BaseSpeed: Amount | None = None
    MaxSpeed: Amount | None = None
    GuessSpeed: Amount | None = None

    @property
    def mhz(self) -> int:
        return self.BaseSpeed or self.MaxSpeed or self.GuessSpeed or 0


class CoreLayout(Wire):
    Cores: list[Core] | None = None
    OverrideTotalCompute: Amount | None = None


class ProcessorLayout(Wire):
    Topology: CoreLayout | None = None


class Size(Wire):
    MemoryMB: Amount | None = None
    DiskMB: Amount | None = None


class BoundAddress(Wire):
    Address: str | None = None
    Alias: str | None = None
    ReservedPorts: str | None = None


class NetworkInterface(Wire):
    Addresses: list[BoundAddress] | None = None


class Network(Wire):
    Mode: str | None = None
    IP: str | None = None


class HostNetwork(Wire):
    CIDR: str | None = None
    Interface: str | None = None
    ReservedPorts: str | None = None


class Instance(Wire):
    ID: str
    Healthy: bool | None = None


class Attribute(Wire):
    Int: int | None = None
    Float: float | None = None
    String: str | None = None
    Bool: bool | None = None
    Unit: str | None = None

    @property
    def text(self) -> str:
        if self.Bool is not None:
            return str(self.Bool).lower()
        number = self.Float if self.Int is None else self.Int
        return self.String or "" if number is None else f"{number} {self.Unit or ''}".strip()


class DeviceGroup(Wire):
    Vendor: str
    Type: str
    Name: str
    Instances: list[Instance] | None = None
    Attributes: dict[str, Attribute | None] | None = None


class Sizes(Wire):
    Cpu: Processor | None = None
    Processors: ProcessorLayout | None = None
    Memory: Size | None = None
    Disk: Size | None = None
    Networks: list[Network] | None = None
    NodeNetworks: list[NetworkInterface] | None = None
    Devices: list[DeviceGroup] | None = None
    MinDynamicPort: PortNumber | None = None
    MaxDynamicPort: PortNumber | None = None


class ReservedNetworks(Wire):
    ReservedHostPorts: str | None = None


class Reserve(Wire):
    Cpu: Processor | None = None
    Memory: Size | None = None
    Disk: Size | None = None
    Networks: ReservedNetworks | None = None


class FlatResources(Size):
    """The only form before Nomad 0.9."""

    CPU: Amount | None = None
    Networks: list[Network] | None = None


class Driver(Wire):
    Detected: bool | None = None
    Healthy: bool | None = None


class Volume(Wire):
    ID: str | None = None  # only a dynamic volume has one
    ReadOnly: bool | None = None


class Topology(Wire):
    Segments: dict[str, str] | None = None


class PluginNode(Wire):
    MaxVolumes: int | None = None
    AccessibleTopology: Topology | None = None


class Plugin(Wire):
    Healthy: bool | None = None
    NodeInfo: PluginNode | None = None


class DrainPlan(Wire):
    StartedAt: datetime | None = None
    ForceDeadline: datetime | None = None
    IgnoreSystemJobs: bool | None = None


class DrainRecord(Wire):
    StartedAt: datetime | None = None
    UpdatedAt: datetime | None = None
    Status: str = ""
    Meta: dict[str, str] | None = None


class Node(Wire):
    ID: str
    Name: str | None = None
    Datacenter: str | None = None
    NodePool: str | None = None
    NodeClass: str | None = None
    NodeMaxAllocs: Amount | None = None
    Status: Literal[NodeStatus, ""] | None = None
    SchedulingEligibility: Literal["eligible", "ineligible", ""] | None = None
    Drain: bool | None = None
    DrainStrategy: DrainPlan | None = None
    LastDrain: DrainRecord | None = None
    Attributes: dict[str, str | None] | None = None
    Meta: dict[str, str | None] | None = None
    Drivers: dict[str, Driver | None] | None = None
    HostVolumes: dict[str, Volume | None] | None = None
    CSINodePlugins: dict[str, Plugin | None] | None = None
    HostNetworks: dict[str, HostNetwork | None] | None = None
    NodeResources: Sizes | None = None
    ReservedResources: Reserve | None = None
    Resources: FlatResources | None = None
    Reserved: FlatResources | None = None
    Version: str | None = None  # only an entry of the list has it
