"""The rules, in the order in which a node's first failure is found. It is Nomad's order."""

from functools import cache

from schedweb.domain.units import Units
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.rules.base import Rule
from schedweb.engine.placement.rules.capacity import AllocationCap, Cores, Cpu, Disk, Memory
from schedweb.engine.placement.rules.constraints import GroupConstraints, JobConstraints
from schedweb.engine.placement.rules.csi_volumes import (
    CsiClaims,
    CsiLimit,
    CsiPlugins,
    CsiTopology,
    CsiVolumes,
)
from schedweb.engine.placement.rules.datacenter import Datacenter
from schedweb.engine.placement.rules.devices import DeviceModels, FreeDevices
from schedweb.engine.placement.rules.distinct_hosts import DistinctHosts
from schedweb.engine.placement.rules.distinct_property import DistinctProperty
from schedweb.engine.placement.rules.drivers import Drivers
from schedweb.engine.placement.rules.fair_share import FairShare
from schedweb.engine.placement.rules.networks import Networks
from schedweb.engine.placement.rules.nomad_refusal import NomadRefusal
from schedweb.engine.placement.rules.pool import Pool
from schedweb.engine.placement.rules.ports import Ports
from schedweb.engine.placement.rules.quota import NamespaceQuota
from schedweb.engine.placement.rules.readiness import Readiness
from schedweb.engine.placement.rules.sticky_volumes import StickyVolumes
from schedweb.engine.placement.rules.volumes import SingleWriter, Volumes
from schedweb.engine.record.entries import Check
from schedweb.engine.state.arrays import ALL, Rows

RULES: list[Rule] = [
    Readiness(),
    Pool(),
    Datacenter(),
    JobConstraints(),
    Drivers(),
    GroupConstraints(),
    DeviceModels(),
    Networks(),
    Volumes(),
    StickyVolumes(),
    SingleWriter(),
    CsiVolumes(),
    CsiPlugins(),
    CsiTopology(),
    CsiLimit(),
    CsiClaims(),
    DistinctHosts(),
    DistinctProperty(),
    NamespaceQuota(),
    Ports(),
    FreeDevices(),
    Cores(),
    AllocationCap(),
    Cpu(),
    Memory(),
    Disk(),
    FairShare(),
    NomadRefusal(),
]


@cache
def rule_named(name: str, units: Units = Units.JOB_FILE) -> Rule:
    """The rule, wording its amounts in those units."""
    return {rule.name: type(rule) for rule in RULES}[name](units)


def rule_of(check: Check, units: Units = Units.JOB_FILE) -> Rule:
    return rule_named(check.rule, units)


def judge(context: PlacementContext, rows: Rows = ALL) -> list[Check]:
    """Every rule's verdict on those nodes."""
    return [check for rule in RULES for check in rule.judge(context, rows)]
