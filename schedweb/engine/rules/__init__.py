"""The rules, in the order in which a node's first failure is found. It is Nomad's order."""

from schedweb.engine.arrays import ALL, Rows
from schedweb.engine.record import Check
from schedweb.engine.rules.base import Rule
from schedweb.engine.rules.capacity import AllocationCap, Cores, Cpu, Disk, Memory
from schedweb.engine.rules.constraints import GroupConstraints, JobConstraints
from schedweb.engine.rules.datacenter import Datacenter
from schedweb.engine.rules.devices import DeviceModels, FreeDevices
from schedweb.engine.rules.distinct_hosts import DistinctHosts
from schedweb.engine.rules.distinct_property import DistinctProperty
from schedweb.engine.rules.drivers import Drivers
from schedweb.engine.rules.networks import Networks
from schedweb.engine.rules.pool import Pool
from schedweb.engine.rules.ports import Ports
from schedweb.engine.rules.readiness import Readiness
from schedweb.engine.rules.sticky_volumes import StickyVolumes
from schedweb.engine.rules.volumes import Volumes
from schedweb.engine.seeker import Seeker

RULES: tuple[Rule, ...] = (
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
    DistinctHosts(),
    DistinctProperty(),
    Ports(),
    FreeDevices(),
    Cores(),
    AllocationCap(),
    Cpu(),
    Memory(),
    Disk(),
)
_BY_NAME = {rule.name: rule for rule in RULES}


def rule_of(check: Check) -> Rule:
    return _BY_NAME[check.rule]


def judge(seeker: Seeker, rows: Rows = ALL) -> list[Check]:
    """Every rule's verdict on those nodes."""
    return [check for rule in RULES for check in rule.judge(seeker, rows)]
